"""Learns a model from a log of queries and their counts."""

import collections
import contextlib
import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jtc.cardinality import intervals, logs, plans, statistics
from jtc.cardinality import schema as schemas
from jtc.cardinality.binding import Schema
from jtc.cardinality.catalog import Relation, base
from jtc.cardinality.fitted import Fitted, History, Logged, Skipped, nothing_usable, whole
from jtc.cardinality.layout import Boxes
from jtc.cardinality.recipes import Recipe
from jtc.cardinality.training import Relations, Trainer
from jtc.errors import InputError
from jtc.sql import conditions, shapes, sources
from jtc.sql.conditions import NOT_NULL, Among, Condition
from jtc.sql.tree import UnsupportedError

MAX_BOXES = 64  # Of an OR over several columns, which is learnt from as disjoint ANDs.
_MOST_HELD_OUT = 1000
_RULED_OUT = "a count that the source rules out"
_FEW_WRONG = 0.01  # This share of wrong counts, as from queries that failed, casts no doubt on a source.
_LARGE_COUNTS = 10  # The extra weight of the largest count, without a source.
_FADED = 0.1  # What all the queries from before a change weigh together, beside those after it.


class _Example(NamedTuple):
    logged: Logged
    relation: Relation
    condition: Condition
    boxes: Boxes


class _Result(NamedTuple):
    fitted: Fitted
    examples: Sequence[_Example]
    skipped: Skipped
    errors: np.ndarray  # The q-errors of the held-out queries.


def learnt(log: Any, source: Any, seed: int) -> tuple[Fitted, History]:
    logged, skipped, schema = _read(log, source, [])
    schema = schema or schemas.of_log([entry.query for entry in logged])
    result = _fit(schema, [], logged, skipped, seed)
    return result.fitted, _history(result, [], seed, source is not None)


def updated(fitted: Fitted, history: History, log: Any, source: Any) -> tuple[Fitted, History]:
    """Learns again from the old queries and the new. If the table seems changed, the old ones fade."""
    old = []
    for text, count, weight in zip(history.texts, history.counts, history.weights, strict=True):
        with contextlib.suppress(UnsupportedError):  # The parser may have become stricter since.
            old.append(Logged(text, shapes.parse(text), int(count), float(weight)))
    new, skipped, counted = _read(log, source, old)
    queries, notes = [entry.query for entry in old + new], []
    try:
        check = fitted.check(new, Skipped())
        notes.append(f"Before this update: {check}")
    except InputError:  # All of them are about tables or columns that are new.
        check = None

    if counted:
        schema = counted
    elif not history.had_source:
        schema = schemas.of_log(queries)
    else:
        schema = schemas.with_self_joins(fitted.schema, queries)
        if schema.rows and _examples(schema, new)[1][_RULED_OUT] > _FEW_WRONG * len(new):
            schema = schemas.loosened(schema, [entry.query for entry in new])
            notes.append("The table has changed since its columns were counted. Give the source again.")

    result = _fit(schema, old, new, skipped, history.seed)
    if check is not None and not check.fits:
        # Either the table has changed or the queries have. The held-out queries tell which.
        factor = min(_FADED * len(new) / sum(entry.weight for entry in old), _FADED)
        faded = [entry._replace(weight=entry.weight * factor) for entry in old]
        other = _fit(schema, faded, new, skipped, history.seed)
        if np.log(other.errors).sum() < np.log(result.errors).sum():
            result = other
            notes.append("The earlier queries now count for little.")
    return result.fitted, _history(result, notes, history.seed, history.had_source or source is not None)


def _read(log: Any, source: Any, old: list[Logged]) -> tuple[list[Logged], Skipped, Schema | None]:
    if source is None:
        return *logs.read(log), None
    with sources.open_source(source) as session:
        new, skipped = logs.read(log, plans.layout(session))
        return new, skipped, schemas.of_source(session, [entry.query for entry in old + new])


def _history(result: _Result, notes: list[str], seed: int, had_source: bool) -> History:
    if result.skipped[_RULED_OUT] > _FEW_WRONG * len(result.examples):
        notes = [*notes, "The log and the source disagree. If they are not of the same rows, leave one out."]
    if len(result.fitted.residuals) < 9:
        notes = [*notes, "There are too few queries for 90% intervals, so they show only what is certain."]
    else:
        median, tail = np.quantile(result.errors, [0.5, 0.95])
        scored = f"On {len(result.errors):,} held-out queries, the q-error was {median:.2f} at the median"
        notes = [*notes, f"{scored} and {tail:.1f} at the 95th percentile."]
    texts, _, counts, weights = zip(*(example.logged for example in result.examples), strict=True)
    skipped = dict(result.skipped.most_common())
    return History(texts, np.array(counts), np.array(weights), skipped, notes, seed, had_source)


def _examples(schema: Schema, logged: Sequence[Logged]) -> tuple[dict[Any, _Example], Skipped, str]:
    """By their meaning, since a repeated query has its latest count. Also the first error."""
    examples: dict[Any, _Example] = {}
    skipped, first_error = Skipped(), ""
    for entry in logged:
        try:
            relation, condition = bound = schema.bind(entry.query)
            least, most = schema.proven(relation, condition)
            if not intervals.is_about(entry.rows, least, most):
                detail = f"One has {entry.rows:,} rows, where {least:,.0f} to {most:,.0f} are possible."
                raise UnsupportedError(_RULED_OUT if schema.rows else "rows, though none can match", detail)
            found = list(itertools.islice(conditions.boxes(condition), 4 * MAX_BOXES))
            boxes = [box for box in found if box is not None]
            if len(boxes) > MAX_BOXES or len(found) == 4 * MAX_BOXES:
                raise UnsupportedError("an OR too tangled to learn from")
        except UnsupportedError as error:
            skipped[error.reason] += 1
            first_error = first_error or error.detail
            continue
        examples.pop(bound, None)
        examples[bound] = _Example(entry, relation, condition, boxes)
    return examples, skipped, first_error


def _fit(schema: Schema, old: Sequence[Logged], new: Sequence[Logged], unread: Skipped, seed: int) -> _Result:
    """Holds out some of the new queries to measure the errors, and then learns from those too."""
    recent, skipped, first_error = _examples(schema, new)
    if not recent:
        raise nothing_usable(unread + skipped, first_error)
    if not schema.columns:
        raise InputError("No query of the log has a condition on a column that can be modelled.")
    earlier = [example for bound, example in _examples(schema, old)[0].items() if bound not in recent]
    examples = [*earlier, *recent.values()]
    schema = _binned(schema, examples)
    relations = [*dict.fromkeys([*map(_alone, schema.rows), *(example.relation for example in examples)])]
    counts = np.array([example.logged.rows for example in examples], float)
    weights = np.array([example.logged.weight for example in examples])
    numbers = [relations.index(example.relation) for example in examples]

    homes, sizes = _homes(schema, relations), _sizes(schema, relations, examples)
    trainer = Trainer(Recipe(), schema.columns, homes, sizes, len(examples), seed)
    trainer.start([example.boxes for example in examples], numbers, counts)
    held = _held_out(weights, len(earlier), seed)
    if not schema.rows:  # Only the large counts then hold the totals, against the pull of many small ones.
        weights = weights * (1 + _LARGE_COUNTS * np.sqrt(counts / sizes.rows[numbers]))
    draft = trainer.train(np.where(np.isin(range(len(weights)), held), 0, weights))
    asked = [(examples[number].relation, examples[number].condition) for number in held]
    estimates, spreads, least, most = Fitted(schema, relations, draft, np.zeros(0)).expected(asked)
    # An interval's ends are rounded, so half a row is no miss.
    nearest = estimates.clip(counts[held] - 0.5, counts[held] + 0.5)
    residuals = np.abs(np.log1p(nearest) - np.log1p(estimates)) / spreads

    final = trainer.train(weights, is_touch_up=True)
    for example in examples:  # A logged count of a whole table or join is met exactly.
        if _selects_all(example) and example.relation not in map(_alone, schema.rows):
            number = relations.index(example.relation)
            final.sizes[number] *= example.logged.rows / final.counts(number, example.condition).mean()
    fitted = Fitted(schema, relations, final, np.sort(residuals[least < most]))
    return _Result(fitted, examples, unread + skipped, intervals.q_error(whole(estimates), counts[held]))


def _alone(table: str) -> Relation:
    return Relation((table,))


def _held_out(weights: np.ndarray, first_new: int, seed: int) -> np.ndarray:
    """A tenth of a long log and a quarter of a short one. If few are new, old ones join them."""
    shuffled = np.random.default_rng([seed, 1]).permutation(len(weights))
    new, old = shuffled[shuffled >= first_new], shuffled[(shuffled < first_new) & (weights[shuffled] == 1)]
    chosen = new if len(new) >= 40 else np.concatenate([new, old])
    return chosen[: min(max(len(chosen) // 10, min(len(chosen) // 4, 200)), _MOST_HELD_OUT)]


def _selects_all(example: _Example) -> bool:
    if not example.relation.keys:
        return example.condition is True
    parts = conditions.conjuncts(example.condition)
    is_plain = all(isinstance(part, Among) and part.cuts == NOT_NULL for part in parts)
    return is_plain and len(parts) == len(example.relation.keys)


def _binned(schema: Schema, examples: Sequence[_Example]) -> Schema:
    cuts: list[collections.Counter[Any]] = [collections.Counter() for _ in schema.columns]
    ranged = set()
    for example in examples:
        for leaf in conditions.leaves(example.condition):
            cuts[leaf.column].update(leaf.cuts)
            if sum(len(cut) > 1 for cut in leaf.cuts) % 2:
                ranged.add(leaf.column)
    columns = [statistics.binned(each, cuts[n], n in ranged) for n, each in enumerate(schema.columns)]
    return dataclasses.replace(schema, columns=columns)


def _homes(schema: Schema, relations: Sequence[Relation]) -> list[int]:
    """For each column, the relation in which it has its own distribution: its table, if that is one."""

    def home(table: str) -> int:
        if _alone(base(table)) in relations:
            return relations.index(_alone(base(table)))
        return next((number for number, each in enumerate(relations) if table in each.tables), 0)

    return [home(column.table) for column in schema.columns]


def _sizes(schema: Schema, relations: Sequence[Relation], examples: Sequence[_Example]) -> Relations:
    largest = dict.fromkeys(relations, 1)
    for example in examples:
        largest[example.relation] = max(largest[example.relation], example.logged.rows)
    counted = {_alone(table): rows for table, rows in schema.rows.items()}
    rows = [counted.get(relation, largest[relation]) for relation in relations]
    return Relations(np.array(rows, float), np.array([each not in counted for each in relations], float))
