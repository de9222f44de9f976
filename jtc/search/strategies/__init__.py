"""A strategy extends a `Batch` by its next cells. There is one to a file."""
