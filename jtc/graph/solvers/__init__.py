"""The two ways to fit RESCAL: alternating least squares, and gradient training."""
