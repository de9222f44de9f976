"""A strategy extends an `Offer` by its next cells. There is one to a file."""
