"""Finds the factors: by alternating least squares, by gradient training, or for new entities alone."""
