"""Sources, types and conditions, for cardinality/ and tasks/. docs/sql-sources.md is the manual."""
