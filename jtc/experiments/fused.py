"""Many seeds of the paper's models, trained and scored by one program, so that a seed costs the host little.

It gives what `fits` and `measures` give, to rounding, where each run is trained once on all its seed's cells.
"""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jtc import pure
from jtc.engine import Run, batch, devices
from jtc.engine.run import Scale
from jtc.engine.train import Member, Trainer
from jtc.experiments.fits import Case
from jtc.grid.bounds import limits
from jtc.observations import Observations

MEASURES = {"mae", "relative_error", "rmse"}
_MOST_RUNS, _MOST_MEMBERS, _MOST_CELLS, _LEAST_QUERY = 64, 16, 2**16, 512


class Scored(NamedTuple):
    measures: dict[str, float]
    status: str


class _Seed(NamedTuple):
    seed: Any
    cells: Any
    values: Any  # (scalings, cells)
    scales: Any  # (scalings, 4): the fields of each `Scale`, in the units of `_Shared.truth`.
    is_scored: Any


class _Shared(NamedTuple):
    members: list[Member]  # For each trainer, stacked over its runs.
    ends: Any  # (runs, 2): their bounds.
    cells: Any
    truth: Any  # Less its mean, and over its spread, which single precision could otherwise lose.


@dataclasses.dataclass(frozen=True)
class _Program:
    trainers: tuple[Trainer, ...]
    scalings: tuple[int, ...]  # Of each run.
    methods: tuple[tuple[tuple[int, ...], str, bool], ...]  # Its runs, its aggregate, and whether it clips.

    def __call__(self, seed: _Seed, shared: _Shared) -> tuple[jax.Array, jax.Array]:
        """(methods, 2): the sums of the absolute and the squared errors. And which runs stayed finite."""
        scaled, finite, scalings = [], [], iter(self.scalings)
        for trainer, members in zip(self.trainers, shared.members, strict=True):
            values = seed.values[np.array([next(scalings) for _ in members.seed])]
            found = jax.vmap(functools.partial(_predicted, trainer, seed, shared.cells))(members, values)
            scaled.append(found[0])
            finite.append(found[1])
        offset, unit, low, high = seed.scales[np.array(self.scalings)].T[..., None]
        predicted = (offset + unit * jnp.concatenate(scaled)).clip(shared.ends[:, :1], shared.ends[:, 1:])
        is_finite, sums = jnp.concatenate(finite), []
        for runs, aggregate, clips in self.methods:
            own = [predicted[run].clip(low[run], high[run]) if clips else predicted[run] for run in runs]
            errors = _aggregated(own, is_finite[np.array(runs)], aggregate) - shared.truth
            errors = jnp.where(seed.is_scored, errors, 0)
            sums.append(jnp.stack([jnp.abs(errors).sum(), jnp.square(errors).sum()]))
        return jnp.stack(sums), is_finite


def suits(cases: Sequence[Case], cells: int) -> bool:
    """`cases` are those of one draw of the cells."""

    def is_plain(case: Case) -> bool:
        ensemble, training = case.estimator, case.training
        if ensemble is None or ensemble.is_learned or ensemble.folds:
            return False
        settings = [training.for_model(member) for member in ensemble.members]
        has_extras = any(each.validation or each.keep_losses for each in settings)
        return not has_extras and len(ensemble.members) == len({*ensemble.members}) <= _MOST_MEMBERS

    return cells <= _MOST_CELLS and len(cases) <= _MOST_RUNS and all(map(is_plain, cases))


def scores(
    cases: Sequence[Case],
    draws: Iterator[tuple[int, Observations, np.ndarray]],
    count: int,
    cells: tuple[np.ndarray, np.ndarray],
) -> Iterator[list[Scored]]:
    """For `count` draws like that of `cases`. Each is a seed, its observations, and which `cells` count."""
    index, truth = cells
    by_case = [
        [Run(member, case.observed, 0, case.training) for member in case.estimator.members]
        for case in cases
        if case.estimator
    ]
    by_case = [*map(batch.checked, by_case)]
    groups: dict[Any, dict[Run, None]] = {}
    for run in (run for runs in by_case for run in runs):
        groups.setdefault(batch.program_of(run), {})[run] = None
    runs, length = (
        [run for group in groups.values() for run in group],
        batch.padded_length(len(cases[0].observed)),
    )
    kinds = [*dict.fromkeys((run.training.scaling, run.training.bounds) for run in runs)]
    methods = [
        (tuple(map(runs.index, own)), case.estimator.aggregate, case.training.clip)
        for case, own in zip(cases, by_case, strict=True)
        if case.estimator
    ]
    trainers = tuple(batch.trainer_of([*group]) for group in groups.values())
    program = _Program(
        trainers, tuple(kinds.index((x.training.scaling, x.training.bounds)) for x in runs), tuple(methods)
    )

    centre, spread = truth.mean(), truth.std() or 1.0
    members = [[batch.member_of(run, length) for run in group] for group in groups.values()]
    ends = (np.array([limits(run.training.bounds or (None, None)) for run in runs]) - centre) / spread
    shared = _Shared(
        [*map(devices.stacked, members)], ends.astype("f"), index, ((truth - centre) / spread).astype("f")
    )
    sizes: list[tuple[int, float]] = []  # For each draw: the count of the scored cells, and their norm.

    def packed(seed: int, observed: Observations, is_scored: np.ndarray) -> _Seed:
        values, scales = np.zeros((len(kinds), length), "f"), np.empty((len(kinds), 4), "f")
        for row, (scaling, bounds) in enumerate(kinds):
            offset, unit, low, high = Scale.of(observed.value, scaling, bounds)
            if bounds and not limits(bounds)[0] <= low <= high <= limits(bounds)[1]:
                observed.check_inside(bounds)
            values[row, : len(observed)] = (observed.value - offset) / unit
            scales[row] = [x / spread for x in (offset - centre, unit, low - centre, high - centre)]
        sizes.append((int(is_scored.sum()), float(np.linalg.norm(truth[is_scored])) or np.nan))
        return _Seed(np.uint32(seed), batch.pad(observed.index, length), values, scales, is_scored)

    seed_bytes = max(
        len(own) * batch.member_bytes(x, own[0]) for x, own in zip(trainers, members, strict=True)
    )
    size = devices.chunk_size(count, seed_bytes)
    answers = devices.map_members(program, (packed(*draw) for draw in draws), size, shared)
    for number, (sums, is_finite) in enumerate(answers):
        (scored, norm), statuses = (
            sizes[number],
            ["finished" if x else "diverged" for x in is_finite.tolist()],
        )
        yield [
            Scored(
                {
                    "mae": spread * absolute / scored,
                    "relative_error": spread * squared**0.5 / norm,
                    "rmse": spread * (squared / scored) ** 0.5,
                },
                "+".join(sorted({statuses[run] for run in own})),
            )
            for (absolute, squared), (own, _, _) in zip(sums.tolist(), methods, strict=True)
        ]


def _predicted(
    trainer: Trainer, seed: _Seed, cells: jax.Array, member: Member, values: jax.Array
) -> tuple[jax.Array, jax.Array]:
    outcome = trainer(member._replace(seed=seed.seed, cells=seed.cells, value=values))
    # In parts, so that predicting takes about as much memory as training.
    size = min(max(len(values), _LEAST_QUERY), len(cells))
    parts = jnp.resize(cells, (-(-len(cells) // size), size, cells.shape[1]))
    predicted = jax.lax.map(functools.partial(pure.predict, member.model, outcome.params), parts)
    return predicted.ravel()[: len(cells)], outcome.finite


def _aggregated(members: list[jax.Array], is_finite: jax.Array, aggregate: str) -> jax.Array:
    """Of the members that stayed finite, or NaN if none did."""
    count = is_finite.sum()
    if aggregate == "mean":
        return sum(jnp.where(ok, member, 0) for ok, member in zip(is_finite, members, strict=True)) / count
    ordered = [jnp.where(ok, member, jnp.inf) for ok, member in zip(is_finite, members, strict=True)]
    for end in range(len(ordered), 1, -1):  # XLA's own sort is far slower on so few.
        for place in range(end - 1):
            pair = ordered[place : place + 2]
            ordered[place : place + 2] = jnp.minimum(*pair), jnp.maximum(*pair)
    places = {"min": (0, 0), "max": (count - 1,) * 2, "median": ((count - 1) // 2, count // 2)}[aggregate]
    return jnp.where(count > 0, sum(jnp.stack(ordered)[place] for place in places) / 2, jnp.nan)
