"""The default: chooses the settings, and the weights of the patterns, on held-out links."""
