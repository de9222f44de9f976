"""Ranks the missing links of a graph with RESCAL, such as the bidders for a contract.

An example, on a small synthetic table that comes with jtc:

  jtc match fit synthetic_awards --relation=supplier --out=awards.jtc
  jtc match top awards.jtc --subject=C001 --relation=supplier --reasons=3
  jtc match top awards.jtc --subject=new --literal='description=Repair of asphalt' --relation=supplier
  jtc match validate synthetic_awards --relation=supplier --folds=2
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jtc
from jtc import doubts
from jtc.cli.command import Actions, Command, Given, Option
from jtc.errors import InputError, check_count
from jtc.io import archive

if TYPE_CHECKING:
    from jtc.graph import Graph


def _listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _count_or_all(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"expected NAME=VALUE, not {text!r}")
    return name.strip(), value.strip()


def _weight(text: str) -> tuple[str, float]:
    name, value = _pair(text)
    return name, float(value)


def _fit(given: Given) -> None:
    """Factorises a graph and saves the matcher.

    Unless a solver is named, the settings that are not given are chosen on held-out links.
    """
    archive.check_target(given.out)
    sources = filter(None, [*given.file, given.literals, given.types])
    if Path(given.out).resolve() in [Path(source).resolve() for source in sources]:
        raise InputError(f"--out would overwrite the input {given.out}.")
    matcher = jtc.graph.fit(_read(given, given.file)[0], relation=given.relation, **_settings(given))
    matcher.save(given.out)
    print(f"Wrote {given.out}: {matcher.settings.solver}, rank {matcher.settings.rank}")


def _top(given: Given) -> None:
    """Prints the best matches of an entity, known or new, as CSV."""
    from jtc.io import delimited
    from jtc.report import tables

    matcher, for_subject = jtc.graph.load(given.matcher), given.subject is not None
    name = given.subject if for_subject else given.object
    if given.link or given.link_from or given.literal:
        links = [(name, *link) for link in given.link]
        links += [(subject, relation, name) for relation, subject in given.link_from]
        matcher = matcher.fold_in(name, links, dict(given.literal))
    options: dict[str, Any] = {"k": given.k, "exclude_known": given.exclude_known}
    if given.among:
        options["among"] = list(filter(None, map(str.strip, delimited.read_text(given.among).split("\n"))))
    if for_subject:
        matches = matcher.top(name, given.relation, **options)
    else:
        matches = matcher.top_subjects(given.relation, name, **options)
    rows = [{"name": match, "score": float(f"{score:.6g}")} for match, score in matches]
    columns = "name,score"
    if given.reasons is not None:
        check_count("--reasons", given.reasons)
        columns += ",reasons"
        for row, (match, _) in zip(rows, matches, strict=True):
            subject, object_ = (name, match) if for_subject else (match, name)
            row["reasons"] = "; ".join(
                map(str, matcher.reasons(subject, given.relation, object_, given.reasons))
            )
    print(tables.to_csv(rows) if rows else f"{columns}\n", end="")


def _evaluate(given: Given) -> None:
    """Measures a saved matcher on held-out links, beside popularity."""
    matcher = jtc.graph.load(given.matcher)
    test, *known = _read(given, *([path] for path in (given.test, *given.known)))
    _show(jtc.graph.evaluate(matcher, test, known=known, ends=given.ends or "both", k=given.k))


def _validate(given: Given) -> None:
    """Cross-validates on a graph, beside popularity."""
    options = {option.name: getattr(given, option.name) for option in _VALIDATE}
    _show(jtc.graph.cross_validate(_read(given, given.file)[0], **options, **_settings(given)))


def _read(given: Given, *groups: Sequence[str]) -> list["Graph"]:
    from jtc.graph.readers import reading

    options = {name: getattr(given, name, None) for name in ("literals", "types", "merge_names", "read_as")}
    graphs = reading.read_each(groups, subject=given.subject_column, columns=dict(given.column), **options)
    for graph in graphs:
        for spelling, kept in graph.merges if given.merge_names else ():
            print(f"Merged {spelling!r} into {kept!r}", file=sys.stderr)
        print(reading.described(graph), file=sys.stderr)
    return graphs


def _settings(given: Given) -> dict[str, Any]:
    settings = {option.name: getattr(given, option.name) for option in _SETTINGS}
    chosen = {name: value for name, value in settings.items() if value is not None}
    if given.typed and given.untyped:
        raise InputError("Give only one of --typed and --untyped.")
    if given.typed or given.untyped:
        chosen["typed"] = given.typed
    return chosen | {"relation_weights": dict(given.relation_weight), "progress": True}


def _show(results: Mapping[str, Mapping[str, float]]) -> None:
    from jtc.report import tables

    lines = [[name, *(f"{scores[name]:.4f}" for scores in results.values())] for name in results["rescal"]]
    print(tables.markdown(["measure", *results], lines))


_SETTINGS = [
    Option("--rank=N", "default: chosen; with a solver named, 64 or the number of entities", int),
    Option("--solver=NAME", "auto (default), which chooses on held-out links; als; or gradient"),
    Option("--seed=N", "default: 0", int),
    Option("--iterations=N", "iterations of als, or passes of gradient", int),
    Option("--penalty=X", "the regulariser of the entities, and in als by default of the rest", float),
    Option("--relation-penalty=X", "the regulariser of the relations", float),
    Option("--term-penalty=X", "the regulariser of the terms", float),
    Option("--learning-rate=X", "gradient only", float),
    Option("--negatives=N", "gradient only: a count, or all", _count_or_all),
    Option("--relation-loss=X", "gradient only: the weight of also predicting a link's relation", float),
    Option("--average=N", "gradient only: how many last passes have their factors averaged", int),
    Option(
        "--terms=A,B", "any of literals, names and links, or ''; default: chosen, or else literals", _listed
    ),
    Option("--term-weight=X", "the weight of the terms beside the links; default: 1", float),
    Option("--bins=N", "bins for each numeric attribute; default: 8", int),
    Option("--language=NAME", "of the stemmer; default: english"),
    Option("--ageing=X", "a link's weight falls by exp(-ageing * years)", float),
    Option("--similarity=X", "how strongly relations with the same entities are tied together", float),
]
_MATCHER = Option("MATCHER", "a file that fit wrote", required=True)
_K = Option("--k=N", "how many matches count, also written -k N", int, 10)
_ENDS = Option("--ends=END", "what to predict: object, subject or both")
_READING = [
    Option("--subject-column=COLUMN", "read a plain table, about this column"),
    Option("--column=COLUMN=KIND", "link, id, number, text, date, weight or ignore", _pair, repeatable=True),
    Option("--merge-names", "join names that differ only in case, spacing, punctuation or a legal suffix"),
    Option("--read-as=FILE:NUMBER=KIND,...", "answers about a file's lines and columns", doubts.names),
]
_FIT = [
    Option("--relation=NAME", "choose the settings for ranking this relation's objects; default: all links"),
    Option("--out=MATCHER", "the file to write", required=True),
]
_FITTING = [
    Option("FILE", "triples, RDF (.ttl, .nt) or a plain table", required=True, repeatable=True),
    *_READING,
    Option("--literals=FILE", "lines of entity, attribute and value"),
    Option("--types=FILE", "lines of entity and type"),
    Option("--typed", "keep to the types, even if that ranks held-out links worse"),
    Option("--untyped", "let any entity stand in any relation"),
    Option("--relation-weight=RELATION=WEIGHT", "default: 1", _weight, repeatable=True),
    *_SETTINGS,
]
_TOP = [
    Option("--subject=NAME", "rank objects for this subject"),
    Option("--object=NAME", "or rank subjects for this object"),
    Option("--relation=NAME", "the relation to rank by", required=True),
    Option("--among=FILE", "the candidates, a name on each line"),
    Option("--reasons=N", "add the N known links and terms that most support each match", int),
    Option("--exclude-known", "leave out the links of the fit"),
    Option("--link=RELATION=OBJECT", "a link from the entity, which is then new", _pair, repeatable=True),
    Option("--link-from=RELATION=SUBJECT", "a link to the entity, which is then new", _pair, repeatable=True),
    Option("--literal=ATTRIBUTE=VALUE", "a literal of the entity, which is then new", _pair, repeatable=True),
]
_EVALUATE = [
    Option("TEST", "the file of held-out links", required=True),
    Option("--known=FILE", "other true links, to leave out of the ranks", repeatable=True),
]
_VALIDATE = [
    Option("--relation=NAME", "hold out only this relation's links"),
    Option("--folds=N", "how many parts are held out in turn", int, 5),
    Option("--by-time", "test each period on those before it"),
    Option("--new-subjects", "fold the test subjects in after the fit"),
    _ENDS,
    _K,
]
COMMAND = Actions(
    __doc__,
    {
        "fit": Command(_fit, [*_FIT, *_FITTING]),
        "top": Command(_top, [_MATCHER, *_TOP, _K], one_of=("--subject", "--object")),
        "evaluate": Command(_evaluate, [_MATCHER, *_EVALUATE, _ENDS, _K, *_READING]),
        "validate": Command(_validate, [*_VALIDATE, *_FITTING]),
    },
)
