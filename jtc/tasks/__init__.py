"""Makes tensors by evaluating their cells."""
