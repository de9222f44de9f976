"""A strategy gives the next cells of an `Offer`. There is one to a file."""
