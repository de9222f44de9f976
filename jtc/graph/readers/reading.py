"""Reads files into a graph, each by its kind."""

import os
from collections.abc import Mapping
from pathlib import Path

from jtc.errors import InputError, check_flag
from jtc.graph.graph import Builder, Graph
from jtc.graph.readers import merging, table, triples
from jtc.io import delimited, files
from jtc.io.files import PathLike

EXAMPLE = "synthetic_awards"
_UNREAD_SUFFIXES = (".rdf", ".owl", ".xml", ".jsonld", ".json", ".n3", ".nq", ".xlsx", ".gz", ".zip")


def read(
    path: PathLike,
    *more: PathLike,
    subject: str | None = None,
    columns: Mapping[str, str] | None = None,
    literals: PathLike | None = None,
    types: PathLike | None = None,
    merge_names: bool = False,
) -> Graph:
    """One graph from files of triples, of RDF (.ttl, .nt) or of plain tables.

    A file is a plain table if `subject` or `columns` is given, or if it has more than five columns. Its
    `subject` column, by default the first, is linked to the others. `columns` overrides how each is read:
    as "link", "number", "text", "date", "weight" or "ignore".
    `literals` is a file of (entity, attribute, value) and `types` a file of (entity, type).
    `merge_names` joins names that differ only in case, spacing, punctuation or a legal suffix. The graph's
    `merges` lists them.
    """
    check_flag("merge_names", merge_names)
    builder, paths, in_rdf = Builder(), [*map(_found, (path, *more))], []
    for file in paths:
        if file.suffix.lower() in (".ttl", ".nt"):
            in_rdf.append(file)
        elif subject is None and not columns and not triples.is_wide(file):
            triples.add_links(builder, file)
        else:
            table.add(builder, file, delimited.read_table(file), subject, columns or {})
    if in_rdf:
        from jtc.graph.readers import rdf

        rdf.add(builder, in_rdf)
    if literals is not None:
        triples.add_literals(builder, Path(literals))
    if types is not None:
        triples.add_types(builder, Path(types))
    graph = builder.build(f"The graph in {', '.join(map(str, paths))}")
    if merge_names:
        return merging.merged(graph)
    merging.warn_of_lookalikes(graph)
    return graph


def _found(given: PathLike) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"Expected a file's path, not a {type(given).__name__}. See Graph.from_triples.")
    path = Path(given)
    if path.suffix.lower() in _UNREAD_SUFFIXES:
        raise InputError(f"Cannot read {path}: give CSV, TSV, Parquet, Turtle (.ttl) or N-Triples (.nt).")
    return files.bundled("data") / f"{EXAMPLE}.csv" if given == EXAMPLE and not path.is_file() else path
