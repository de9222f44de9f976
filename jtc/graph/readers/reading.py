"""Reads files into a graph, each by its kind."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jtc import doubts
from jtc.errors import InputError, check_flag
from jtc.graph.graph import Builder, Graph
from jtc.graph.names import Names
from jtc.graph.readers import layout, merging, table, triples
from jtc.graph.readers.source import Source
from jtc.io import files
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
    read_as: Sequence[str] = (),
) -> Graph:
    """One graph from files of triples, of RDF (.ttl, .nt) or of plain tables.

    A file is a plain table if `subject` or `columns` is given, or if it has more than five columns.

    Args:
      path: a file, or "synthetic_awards" for a bundled example. `more` are joined to it.
      subject: a table's column that is linked to the others, by default the first.
      columns: how to read some of them: as "link", "id", "number", "text", "date", "weight" or "ignore".
      literals: a file of entity, attribute and value.
      types: a file of entity and type.
      merge_names: join names that differ only in case, spacing, punctuation or a legal suffix. The graph's
        `merges` lists them.
      read_as: answers about a file that is in doubt, such as "links.csv:1=skip". The error proposes them.
    """
    options = {"subject": subject, "columns": columns, "literals": literals, "types": types}
    return read_each([(path, *more)], **options, merge_names=merge_names, read_as=read_as)[0]


def read_each(groups: Sequence[Sequence[PathLike]], **options: Any) -> list[Graph]:
    """A graph from each group of files, with the options of `read`. It asks once about them all."""
    check_flag("merge_names", options.get("merge_names", False))
    graphs = doubts.settle(
        lambda answers: [_graph([*map(_found, paths)], {**options, **answers}) for paths in groups],
        lambda graphs: "\n".join(map(described, graphs)),
    )
    for graph in () if options.get("merge_names") else graphs:
        merging.warn_of_lookalikes(graph)
    return graphs


def described(graph: Graph) -> str:
    """How the files were understood."""
    attributes = Names("attribute", dict.fromkeys(literal.attribute for literal in graph.literals))
    lines = [str(graph), f"Relations: {graph.relations.sample()}", f"Attributes: {attributes.sample()}"]
    return "\n".join(lines if attributes else lines[:2])


def _graph(paths: list[Path], options: doubts.Options) -> Graph:
    builder, in_rdf, read_as = Builder(), [], options.get("read_as") or ()
    subject, columns, merge_names = map(options.get, ("subject", "columns", "merge_names"))
    for file in paths:
        if file.suffix.lower() in (".ttl", ".nt"):
            in_rdf.append(file)
        elif subject is None and not columns and not layout.is_wide(file):
            triples.add_links(builder, Source(file, read_as))
        else:
            table.add(builder, Source(file, read_as), subject, columns or {})
    if in_rdf:
        from jtc.graph.readers import rdf

        rdf.add(builder, in_rdf)
    if options.get("literals") is not None:
        triples.add_literals(builder, Source(options["literals"], read_as))
    if options.get("types") is not None:
        triples.add_types(builder, Source(options["types"], read_as), bool(merge_names))
    graph = merging.merged(builder.build(f"The graph in {', '.join(map(str, paths))}"), merge_names=False)
    return merging.merged(graph, merge_names=True) if merge_names else graph


def _found(given: PathLike) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"Expected a file's path, not a {type(given).__name__}. See Graph.from_triples.")
    path = Path(given)
    if path.suffix.lower() in _UNREAD_SUFFIXES:
        raise InputError(f"Cannot read {path}: give CSV, TSV, Parquet, Turtle (.ttl) or N-Triples (.nt).")
    return files.bundled("data") / f"{EXAMPLE}.csv" if given == EXAMPLE and not path.is_file() else path
