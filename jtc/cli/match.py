"""Ranks the missing links of a graph with RESCAL, such as the bidders for a contract.

An example, on a small synthetic table that comes with jtc:

  jtc match fit synthetic_awards --relation=supplier --out=awards.jtc
  jtc match top awards.jtc --subject=C001 --relation=supplier --reasons=3
  jtc match top awards.jtc --subject=new --literal='description=Repair of asphalt' --relation=supplier
  jtc match validate synthetic_awards --relation=supplier --folds=2
"""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jtc
from jtc import doubts
from jtc.errors import check_count
from jtc.io import archive, delimited, files
from jtc.report import tables


def _listed(text: str) -> list[str]:
    return [name for name in doubts.names(text) if name]


def _count_or_all(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name.strip(), value.strip()


def _weight(text: str) -> tuple[str, float]:
    name, value = _pair(text)
    return name, float(value)


_PAIRS: dict[str, Any] = {"type": _pair, "action": "append", "default": []}
_SETTINGS: dict[str, tuple[str, Callable[[str], Any], str]] = {
    "rank": ("N", int, "default: chosen; with a solver named, 64 or the number of entities"),
    "solver": ("NAME", str, "auto (default), which chooses on held-out links; als; or gradient"),
    "seed": ("N", int, "default: 0"),
    "iterations": ("N", int, "iterations of als, or passes of gradient"),
    "penalty": ("X", float, "the regulariser of the entities, and in als by default of the rest"),
    "relation_penalty": ("X", float, "the regulariser of the relations"),
    "term_penalty": ("X", float, "the regulariser of the terms"),
    "learning_rate": ("X", float, "gradient only"),
    "negatives": ("N", _count_or_all, "gradient only: a count, or all"),
    "relation_loss": ("X", float, "gradient only: the weight of also predicting a link's relation"),
    "average": ("N", int, "gradient only: how many last passes have their factors averaged"),
    "terms": ("A,B", _listed, "any of literals, names and links, or ''; default: chosen, or else literals"),
    "term_weight": ("X", float, "the weight of the terms beside the links; default: 1"),
    "bins": ("N", int, "bins for each numeric attribute; default: 8"),
    "language": ("NAME", str, "of the stemmer; default: english"),
    "ageing": ("X", float, "a link's weight falls by exp(-ageing * years)"),
    "similarity": ("X", float, "how strongly relations with the same entities are tied together"),
}


def _fit(given: Namespace) -> None:
    """Factorises a graph and saves the matcher.

    Unless a solver is named, the settings that are not given are chosen on held-out links.
    """
    archive.check_target(given.out)
    files.check_is_no_input(given.out, [*given.file, given.literals, given.types])
    matcher = jtc.graph.fit(_read(given, given.file)[0], relation=given.relation, **_settings(given))
    files.write_output(given.out, matcher.save)
    print(f"Wrote {given.out}: {matcher.settings.solver}, rank {matcher.settings.rank}")


def _top(given: Namespace) -> None:
    """Prints the best matches of an entity, known or new, as CSV."""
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


def _evaluate(given: Namespace) -> None:
    """Measures a saved matcher on held-out links, beside popularity."""
    matcher = jtc.graph.load(given.matcher)
    test, *known = _read(given, *([path] for path in (given.test, *given.known)))
    _show(jtc.graph.evaluate(matcher, test, known=known, ends=given.ends or "both", k=given.k))


def _validate(given: Namespace) -> None:
    """Cross-validates on a graph, beside popularity."""
    names = ("relation", "folds", "by_time", "new_subjects", "ends", "k")
    options = {name: getattr(given, name) for name in names}
    _show(jtc.graph.cross_validate(_read(given, given.file)[0], **options, **_settings(given)))


def _read(given: Namespace, *groups: Sequence[str]) -> list["jtc.graph.Graph"]:
    from jtc.graph.readers import reading

    options = {name: getattr(given, name, None) for name in ("literals", "types", "merge_names", "read_as")}
    graphs = reading.read_each(groups, subject=given.subject_column, columns=dict(given.column), **options)
    for graph in graphs:
        for spelling, kept in graph.merges if given.merge_names else ():
            print(f"Merged {spelling!r} into {kept!r}", file=sys.stderr)
        print(reading.described(graph), file=sys.stderr)
    return graphs


def _settings(given: Namespace) -> dict[str, Any]:
    chosen = {name: value for name in (*_SETTINGS, "typed") if (value := getattr(given, name)) is not None}
    return chosen | {"relation_weights": dict(given.relation_weight), "progress": True}


def _show(results: Mapping[str, Mapping[str, float]]) -> None:
    lines = [[name, *(f"{scores[name]:.4f}" for scores in results.values())] for name in results["rescal"]]
    print(tables.markdown(["measure", *results], lines))


def _add_reading(parser: ArgumentParser) -> Callable:
    add = parser.add_argument_group("reading the files").add_argument
    add("--subject-column", metavar="COLUMN", help="read a plain table, about this column")
    kinds = "link, id, number, text, date, weight or ignore; repeatable"
    add("--column", metavar="COLUMN=KIND", **_PAIRS, help=kinds)
    add("--merge-names", action="store_true", help="ignore case, punctuation and legal suffixes in names")
    add("--read-as", metavar="FILE:NUMBER=KIND,...", type=doubts.names, help="answers on lines and columns")
    return add


def _add_fitting(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="+", help="triples, RDF (.ttl, .nt) or a plain table")
    add = _add_reading(parser)
    add("--literals", metavar="FILE", help="lines of entity, attribute and value")
    add("--types", metavar="FILE", help="lines of entity and type")
    group = parser.add_argument_group("settings")
    for name, (form, convert, meaning) in _SETTINGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar=form, type=convert, help=meaning)
    weights = {**_PAIRS, "type": _weight}
    group.add_argument("--relation-weight", metavar="RELATION=X", **weights, help="default: 1; repeatable")
    add = group.add_mutually_exclusive_group().add_argument
    add("--typed", action="store_const", const=True, help="keep to the types, even if that ranks worse")
    add("--untyped", dest="typed", action="store_const", const=False, help="let any entity take any relation")


def _add_ranking(parser: ArgumentParser, has_ends: bool = True) -> None:
    add = parser.add_argument
    add("--k", "-k", metavar="N", type=int, default=10, help="how many matches count (default: 10)")
    if has_ends:
        add("--ends", choices=("object", "subject", "both"), help="what to predict")


def _fit_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--relation", metavar="NAME", help="choose the settings that rank its objects (default: all links)")
    add("--out", metavar="MATCHER", required=True, help="the file to write")
    _add_fitting(parser)


def _top_arguments(parser: ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--subject", metavar="NAME", help="rank objects for this subject")
    add("--object", metavar="NAME", help="or rank subjects for this object")
    add = parser.add_argument
    add("matcher", metavar="MATCHER", help="a file that fit wrote")
    add("--relation", metavar="NAME", required=True, help="the relation to rank by")
    add("--among", metavar="FILE", help="the candidates, a name on each line")
    add("--reasons", metavar="N", type=int, help="add the N links and terms that most support each match")
    add("--exclude-known", action="store_true", help="leave out the links of the fit")
    _add_ranking(parser, has_ends=False)
    add = parser.add_argument_group("an entity that is new", "Each flag is repeatable.").add_argument
    add("--link", metavar="RELATION=OBJECT", **_PAIRS, help="a link from it")
    add("--link-from", metavar="RELATION=SUBJECT", **_PAIRS, help="a link to it")
    add("--literal", metavar="ATTRIBUTE=VALUE", **_PAIRS, help="a literal of it")


def _evaluate_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("matcher", metavar="MATCHER", help="a file that fit wrote")
    add("test", metavar="TEST", help="the file of held-out links")
    add("--known", metavar="FILE", action="append", default=[], help="true links, not to rank; repeatable")
    _add_ranking(parser)
    _add_reading(parser)


def _validate_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--relation", metavar="NAME", help="hold out only this relation's links")
    add("--folds", metavar="N", type=int, default=5, help="how many parts are held out in turn (default: 5)")
    add("--by-time", action="store_true", help="test each period on those before it")
    add("--new-subjects", action="store_true", help="fold the test subjects in after the fit")
    _add_ranking(parser)
    _add_fitting(parser)


ACTIONS = {
    "fit": (_fit_arguments, _fit),
    "top": (_top_arguments, _top),
    "evaluate": (_evaluate_arguments, _evaluate),
    "validate": (_validate_arguments, _validate),
}
