"""Measures of a matcher on held-out links."""
