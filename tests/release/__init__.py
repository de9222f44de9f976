"""What release 88ff741 promised: its public surface, and the files that it stored."""
