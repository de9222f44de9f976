"""Files: atomic writes, the archive, the journal, and the reader of delimited text."""
