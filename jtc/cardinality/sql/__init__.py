"""Reads SQL text. Nothing here runs it."""
