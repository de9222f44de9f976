"""A study: a folder of trials that several processes share."""
