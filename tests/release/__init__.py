"""What the last release promised: the programs that its docs show, and the files that it stored."""
