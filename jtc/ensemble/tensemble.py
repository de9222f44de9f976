"""Trains ensembles in three batched stages: members, learned aggregators, then both together."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from jtc.engine.batch import Progress, fit_many, predict_each, predict_many
from jtc.engine.run import Fit, Run, Scale, Training
from jtc.ensemble.aggregators import CNN, MLP, Joint
from jtc.errors import InputError, check_choice, check_count
from jtc.grid import Grid
from jtc.grid.bounds import limits
from jtc.models import Model, create
from jtc.observations import Observations

_FIXED: dict[str, Callable[..., Any]] = {"mean": np.mean, "median": np.median, "min": np.min, "max": np.max}
_LEARNED: dict[str, Model] = {"mlp": MLP(), "cnn": CNN()}


@dataclasses.dataclass(frozen=True, repr=False)
class Ensemble:
    """TenSemble: several models, and how to aggregate their predictions.

    Args:
      members: models of any ranks and types, or their names.
      aggregate: "mean", "median", "min", "max", or a learned "mlp" or "cnn".
      folds: 0 trains every member on all the observed cells. Otherwise member m leaves out fold m, and
        a learned aggregator trains on out-of-fold predictions, for which each member is fitted once a fold.
      finetune: train the members further, together with a learned aggregator.

    Examples:
      >>> Ensemble(["cpd", "tucker"], "mean")
      Ensemble([CPD(rank=3), TuckER(rank=3)], 'mean')
    """

    members: Sequence[Any]
    aggregate: str = "median"
    folds: int = dataclasses.field(default=0, kw_only=True)
    finetune: bool = dataclasses.field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        if isinstance(self.members, str | Model) or not len(self.members):
            raise InputError("An ensemble needs a list of at least one member.")
        check_choice("aggregation", self.aggregate, [*_FIXED, *_LEARNED])
        if self.folds != 0:
            check_count("folds", self.folds, least=2, most=100)
        if self.finetune and not self.is_learned:
            raise InputError(f"finetune needs a learned aggregator (mlp or cnn), not {self.aggregate!r}.")
        models = tuple(member if isinstance(member, Model) else create(member) for member in self.members)
        vars(self).update(members=models, finetune=bool(self.finetune))

    def __repr__(self) -> str:
        options = f", folds={self.folds}" * bool(self.folds) + ", finetune=True" * self.finetune
        return f"Ensemble({list(self.members)}, {self.aggregate!r}{options})"

    @property
    def is_learned(self) -> bool:
        """Whether the aggregator is trained."""
        return self.aggregate in _LEARNED

    @property
    def run_count(self) -> int:
        """How many runs the engine trains for one fit of this ensemble."""
        return len(self.members) * _replicas(self) + self.is_learned + self.finetune

    def on_grid(self, grid: Grid) -> Self:
        """This ensemble, with `Model.on_grid(grid)` of each member."""
        return dataclasses.replace(self, members=[member.on_grid(grid) for member in self.members])


@dataclasses.dataclass(frozen=True)
class EnsembleRun:
    """One `ensemble` to train on `observations`. `seed` and `training` are as in its members' `Run`."""

    ensemble: Ensemble
    observations: Observations
    seed: int = 0
    training: Training = Training()


@dataclasses.dataclass(frozen=True, eq=False)
class EnsembleFit:
    """A trained ensemble. Give it to `predict_ensembles`.

    Attributes:
      members: a fit of each.
      aggregate: as in `Ensemble`.
      aggregator: the fit of a learned one.
      scale: on which the aggregator sees the members' predictions.
      clip: as in `Training`.
    """

    members: tuple[Fit, ...]
    aggregate: str
    aggregator: Fit | None
    scale: Scale
    clip: bool

    def __repr__(self) -> str:
        return f"EnsembleFit({self.aggregate} of {len(self.members)} members, {self.status})"

    @property
    def parts(self) -> tuple[Fit, ...]:
        """The members, and the aggregator if there is one."""
        return (*self.members, self.aggregator) if self.aggregator else self.members

    @property
    def status(self) -> str:
        """The members' common status, or each kind of status that they have, joined by "+"."""
        if self.aggregator and self.aggregator.status == "diverged":
            return "diverged"
        return "+".join(sorted({member.status for member in self.members}))


def fit_ensembles(runs: Sequence[EnsembleRun], progress: Progress | None = None) -> list[EnsembleFit]:
    """Returns a fit for each of `runs`, training shared members once. `progress` is as in `fit_many`."""
    splits: dict[Any, list[Observations]] = {}
    plans = [_member_runs(run, splits) for run in runs]
    trained = iter(fit_many([replica for plan in plans for member in plan for replica in member], progress))
    replicas = [[[next(trained) for _ in member] for member in plan] for plan in plans]

    fits = []
    for run, by_member in zip(runs, replicas, strict=True):
        observed = run.observations
        members = tuple(member[number % len(member)] for number, member in enumerate(by_member))
        scale = Scale.of(observed.value[observed.weight > 0])
        fits.append(EnsembleFit(members, run.ensemble.aggregate, None, scale, run.training.clip))

    learned = [number for number, run in enumerate(runs) if run.ensemble.is_learned]
    stage = _aggregator_runs([(runs[number], fits[number], replicas[number]) for number in learned])
    for number, aggregator in zip(learned, fit_many(stage, progress), strict=True):
        fits[number] = dataclasses.replace(fits[number], aggregator=aggregator)

    tuned = [n for n in learned if runs[n].ensemble.finetune and "diverged" not in fits[n].status]
    stage = [_joint_run(runs[number], fits[number]) for number in tuned]
    for number, joint in zip(tuned, fit_many(stage, progress), strict=True):
        fits[number] = _with_joint(fits[number], joint)
    return fits


def predict_ensembles(fits: Sequence[EnsembleFit], index: Any, *, clip: bool | None = None) -> np.ndarray:
    """Returns (fits, cells): what `fits` predict at `index`. `clip` is as in `predict_many`."""
    distinct = list(dict.fromkeys(member for fit in fits for member in fit.members))
    by_member = dict(zip(distinct, predict_many(distinct, index, clip=False), strict=True))
    predictions = np.empty((len(fits), len(index)))
    clips = [fit.clip if clip is None else clip for fit in fits]
    learned: dict[int, tuple[Fit, np.ndarray]] = {}
    for number, fit in enumerate(fits):
        members = np.stack([by_member[member] for member in fit.members])
        if fit.aggregator:
            learned[number] = fit.aggregator, _features(members, fit.scale, clips[number])
        else:
            members = members.clip(fit.scale.low, fit.scale.high) if clips[number] else members
            predictions[number] = _aggregate(fit.aggregate, members)
    aggregated = predict_each([pair[0] for pair in learned.values()], [pair[1] for pair in learned.values()])
    for number, values in zip(learned, aggregated, strict=True):
        scale, bounds = fits[number].scale, fits[number].members[0].bounds
        predictions[number] = values.clip(*((scale.low, scale.high) if clips[number] else limits(bounds)))
    return predictions


def predict_cautiously(fit: EnsembleFit, index: Any, maximize: bool = True) -> np.ndarray:
    """Scores that rank cells: the members' mean, made worse by their standard deviation. Unclipped.

    Where one member overshoots, the others disagree, and the cell drops in the ranking.
    """
    members = predict_many(fit.members, index, clip=False)
    sound = members[~np.isnan(members).any(axis=1)] if not np.isnan(members).all() else members
    return sound.mean(axis=0) - (1 if maximize else -1) * sound.std(axis=0)


def _replicas(ensemble: Ensemble) -> int:
    return ensemble.folds if ensemble.folds and ensemble.is_learned else 1


def _member_runs(run: EnsembleRun, splits: dict[Any, list[Observations]]) -> list[list[Run]]:
    """For each member, its run; or its run on every fold, if the aggregator needs them."""
    ensemble, observed = run.ensemble, run.observations
    key = (observed, ensemble.folds, run.seed)
    if key not in splits:  # One object for each split, so that the engine sees which runs are equal.
        splits[key] = [observed]
        if ensemble.folds:
            fold = observed.folds(ensemble.folds, run.seed)
            splits[key] = [observed.without(fold == left_out) for left_out in range(ensemble.folds)]
    plan = []
    for number, member in enumerate(ensemble.members):
        twins = ensemble.members[:number].count(member)  # Equal members must not come out equal.
        seed = int(np.random.SeedSequence([run.seed, twins]).generate_state(1)[0]) if twins else run.seed
        member_splits = splits[key] if _replicas(ensemble) > 1 else [splits[key][number % len(splits[key])]]
        plan.append([Run(member, split, seed, run.training) for split in member_splits])
    return plan


def _aggregator_runs(ensembles: Sequence[tuple[EnsembleRun, EnsembleFit, list[list[Fit]]]]) -> list[Run]:
    queries = {fit: run.observations.index for run, _, fits in ensembles for fit in itertools.chain(*fits)}
    predicted = dict(zip(queries, predict_each(list(queries), list(queries.values())), strict=True))
    stage = []
    for run, fit, by_member in ensembles:
        observed, folds = run.observations, run.ensemble.folds
        fold = observed.folds(folds, run.seed) if folds else np.zeros(len(observed), int)
        by_replica = np.array([[predicted[replica] for replica in member] for member in by_member])
        features = _features(by_replica[:, fold, np.arange(len(observed))], fit.scale, fit.clip)
        table = Observations(features, observed.value, observed.weight, (1,) * len(by_member))
        stage.append(Run(_LEARNED[fit.aggregate], table, run.seed))
    return stage


def _joint_run(run: EnsembleRun, fit: EnsembleFit) -> Run:
    assert fit.aggregator is not None
    conversions = tuple(
        ((member.scale.offset - fit.scale.offset) / fit.scale.unit, member.scale.unit / fit.scale.unit)
        for member in fit.members
    )
    models = tuple(member.linked_model for member in fit.members)
    joint = Joint(models, fit.aggregator.model, conversions, fit.clip)
    start = {"members": [member.params for member in fit.members], "aggregator": fit.aggregator.params}
    return Run(joint, run.observations, run.seed, start=start)


def _with_joint(fit: EnsembleFit, joint: Fit) -> EnsembleFit:
    assert fit.aggregator is not None
    members = tuple(
        dataclasses.replace(member, params=params) if member.model.learns else member
        for member, params in zip(fit.members, joint.params["members"], strict=True)
    )
    aggregator = dataclasses.replace(fit.aggregator, params=joint.params["aggregator"], status=joint.status)
    return dataclasses.replace(fit, members=members, aggregator=aggregator)


def _aggregate(name: str, members: np.ndarray) -> np.ndarray:
    """A diverged member, which predicts NaN, drops out."""
    sound = members[~np.isnan(members).any(axis=1)]
    return _FIXED[name](sound, axis=0) if len(sound) > 1 else sound[0] if len(sound) else members[0]


def _features(members: np.ndarray, scale: Scale, clip: bool) -> np.ndarray:
    """(members, cells) in the data's units, as the aggregator's (cells, members)."""
    scaled = (np.where(np.isnan(members), _aggregate("mean", members), members) - scale.offset) / scale.unit
    return (scaled.clip(0, 1) if clip else scaled).T.astype(np.float32)
