"""Tunes a command: reads its space, runs it on workers, and reads what it prints. See docs/tune.md."""
