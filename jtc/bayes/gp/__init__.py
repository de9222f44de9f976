"""The Gaussian process: its kernel, the sampler of kernels, and predictions."""
