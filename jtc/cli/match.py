"""Ranks the missing links of a graph with RESCAL, such as the bidders for a contract.

An example, on a small synthetic table that comes with jtc:

  jtc match validate synthetic_awards --relation=supplier
  jtc match fit synthetic_awards --out=awards.jtc
  jtc match top awards.jtc --subject=C001 --relation=supplier
  jtc match top awards.jtc --subject=new --literal='description=Repair of asphalt' --relation=supplier
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jtc
from jtc.errors import InputError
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
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name.strip(), value.strip()


def _weight(text: str) -> tuple[str, float]:
    name, value = _pair(text)
    return name, float(value)


_SETTINGS: dict[str, tuple[Callable[[str], Any], str]] = {
    "rank": (int, "default: 64, or the number of entities if that is less"),
    "solver": (str, "als (default) or gradient"),
    "seed": (int, "default: 0"),
    "iterations": (int, "iterations of als, or passes of gradient"),
    "penalty": (float, "the regulariser of the entities, and in als by default of the rest"),
    "relation_penalty": (float, "the regulariser of the relations"),
    "term_penalty": (float, "the regulariser of the terms"),
    "learning_rate": (float, "gradient only"),
    "negatives": (_count_or_all, "gradient only: a count, or all"),
    "relation_loss": (float, "gradient only: the weight of also predicting a link's relation"),
    "average": (int, "gradient only: how many last passes have their factors averaged"),
    "terms": (_listed, "any of literals (default), names and links, with commas; or '' for none"),
    "term_weight": (float, "the weight of the terms beside the links; default: 1"),
    "bins": (int, "bins for each numeric attribute; default: 8"),
    "language": (str, "of the stemmer; default: english"),
    "ageing": (float, "a link's weight falls by exp(-ageing * years)"),
    "similarity": (float, "how strongly relations with the same entities are tied together"),
}


def main(arguments: Sequence[str]) -> None:
    given = _parser().parse_args(arguments or ["--help"])
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"jtc: {message}", file=sys.stderr)
        given.action(given)


def _fit(given: argparse.Namespace) -> None:
    archive.check_target(given.out)
    sources = filter(None, [*given.files, given.literals, given.types])
    if Path(given.out).resolve() in [Path(source).resolve() for source in sources]:
        raise InputError(f"--out would overwrite the input {given.out}.")
    matcher = jtc.graph.fit(_described(_read(given, *given.files)), **_settings(given))
    matcher.save(given.out)
    print(f"Wrote {given.out}: {matcher.settings.solver}, rank {matcher.settings.rank}")


def _top(given: argparse.Namespace) -> None:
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
    print(tables.to_csv(rows) if rows else "name,score\n", end="")


def _evaluate(given: argparse.Namespace) -> None:
    matcher = jtc.graph.load(given.matcher)
    test, *known = (_read(given, path) for path in (given.test, *given.known))
    _show(jtc.graph.evaluate(matcher, test, known=known, ends=given.ends or "both", k=given.k))


def _validate(given: argparse.Namespace) -> None:
    options = {
        name: getattr(given, name) for name in ("relation", "folds", "by_time", "new_subjects", "ends", "k")
    }
    _show(jtc.graph.cross_validate(_described(_read(given, *given.files)), **options, **_settings(given)))


def _read(given: argparse.Namespace, *paths: str) -> "Graph":
    extras: dict[str, Any] = {name: getattr(given, name, None) for name in ("literals", "types")}
    return jtc.graph.read(*paths, subject=given.subject_column, columns=dict(given.column), **extras)


def _described(graph: "Graph") -> "Graph":
    """Says how the files were understood."""
    from jtc.graph.names import Names

    attributes = Names("attribute", dict.fromkeys(literal.attribute for literal in graph.literals))
    print(f"{graph}\nRelations: {graph.relations.sample()}", file=sys.stderr)
    if attributes:
        print(f"Attributes: {attributes.sample()}", file=sys.stderr)
    return graph


def _settings(given: argparse.Namespace) -> dict[str, Any]:
    chosen = {name: getattr(given, name) for name in _SETTINGS if getattr(given, name) is not None}
    return chosen | {"typed": not given.untyped, "relation_weights": dict(given.relation_weight)}


def _show(results: Mapping[str, Mapping[str, float]]) -> None:
    from jtc.report import tables

    lines = [[name, *(f"{each[name]:.4f}" for each in results.values())] for name in results["rescal"]]
    print(tables.markdown(["measure", *results], lines))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "jtc match", None, __doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True, metavar="ACTION")

    def command(
        name: str, action: Callable[[argparse.Namespace], None], purpose: str
    ) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        own.set_defaults(action=action)
        return own

    def repeatable(
        own: argparse.ArgumentParser, flag: str, form: str, about: str, type_: Any = _pair
    ) -> None:
        own.add_argument(
            flag, action="append", default=[], type=type_, metavar=form, help=f"{about}; repeatable"
        )

    fit = command("fit", _fit, "Factorise a graph and save the matcher.")
    fit.add_argument("--out", required=True, metavar="MATCHER", help="the file to write")

    top = command("top", _top, "Print the best matches of an entity, known or new, as CSV.")
    evaluate = command("evaluate", _evaluate, "Measure a saved matcher on held-out links, beside popularity.")
    validate = command("validate", _validate, "Cross-validate on a graph, beside popularity.")
    for own in (top, evaluate):
        own.add_argument("matcher", help="a file that fit wrote")
    for own in (top, evaluate, validate):
        own.add_argument("-k", "--k", type=int, default=10, help="how many matches count; default: 10")

    side = top.add_mutually_exclusive_group(required=True)
    side.add_argument("--subject", help="rank objects for this subject")
    side.add_argument("--object", help="rank subjects for this object")
    top.add_argument("--relation", required=True)
    top.add_argument("--among", metavar="FILE", help="the candidates, a name on each line")
    top.add_argument("--exclude-known", action="store_true", help="leave out the links of the fit")
    repeatable(top, "--link", "RELATION=OBJECT", "a link from the entity, which is then new")
    repeatable(top, "--link-from", "RELATION=SUBJECT", "a link to the entity, which is then new")
    repeatable(top, "--literal", "ATTRIBUTE=VALUE", "a literal of the entity, which is then new")

    evaluate.add_argument("test", help="the file of held-out links")
    repeatable(evaluate, "--known", "FILE", "other true links, to leave out of the ranks", str)
    validate.add_argument("--relation", help="hold out only this relation's links")
    validate.add_argument("--folds", type=int, default=5, help="default: 5")
    validate.add_argument("--by-time", action="store_true", help="test each period on those before it")
    validate.add_argument(
        "--new-subjects", action="store_true", help="fold the test subjects in after the fit"
    )
    for own in (evaluate, validate):
        own.add_argument("--ends", help="what to predict: object, subject or both")

    for own in (fit, evaluate, validate):
        own.add_argument("--subject-column", metavar="COLUMN", help="read a plain table, about this column")
        repeatable(own, "--column", "COLUMN=KIND", "link, number, text, date, weight or ignore")
    for own in (fit, validate):
        own.add_argument("files", nargs="+", metavar="FILE", help="triples, RDF (.ttl, .nt) or a plain table")
        own.add_argument("--literals", metavar="FILE", help="lines of entity, attribute and value")
        own.add_argument("--types", metavar="FILE", help="lines of entity and type")
        own.add_argument("--untyped", action="store_true", help="let any entity stand in any relation")
        repeatable(own, "--relation-weight", "RELATION=WEIGHT", "default: 1", _weight)
        for name, (type_, about) in _SETTINGS.items():
            own.add_argument(f"--{name.replace('_', '-')}", type=type_, help=about)
    return parser
