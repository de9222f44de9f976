"""Triples, RDF and plain tables as graphs."""
