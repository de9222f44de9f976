"""Groups runs by structure, pads them to one size, and trains or queries each group as one program."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from jtc import pure
from jtc.engine import devices
from jtc.engine.run import Fit, Run, Scale, Training
from jtc.engine.train import Member, Outcome, Trainer, curve_stride
from jtc.errors import InputError, check_seed
from jtc.grid.bounds import OPEN, limits
from jtc.models import base, checks, link, registry
from jtc.observations import checked_index

_CELLS_PER_QUERY = 4096

Progress = Callable[[int], object]


def fit_many(runs: Sequence[Run], progress: Progress | None = None) -> list[Fit]:
    """Trains many runs at once. A run's result does not depend on the others, beyond rounding.

    Runs share a program if they agree in shape, steps, batch size, use of early stopping, loss,
    optimiser, model class and static fields. Equal runs are trained once.

    Args:
      runs: of any models and tensors.
      progress: is called with the number of runs just finished.

    Returns:
      A fit for each run.

    Examples:
      >>> from jtc import Observations, models
      >>> observed = Observations.from_array([[1, 2], [3, np.nan]])
      >>> fits = fit_many([Run(models.CPD(rank=1), observed, seed) for seed in range(3)])
      >>> predict_many(fits, [[1, 0]]).round(1).tolist()
      [[3.0], [3.0], [3.0]]
    """
    groups: dict[Hashable, dict[Hashable, list[int]]] = defaultdict(lambda: defaultdict(list))
    runs = checked(runs)
    for number, run in enumerate(runs):
        groups[program_of(run)][run.model, run.observations, run.seed, run.training, id(run.start)].append(
            number
        )

    fits: dict[int, Fit] = {}
    for group in groups.values():
        copies = list(group.values())
        distinct = [runs[places[0]] for places in copies]
        for number, outcome in _train(distinct):
            fits.update(dict.fromkeys(copies[number], _fit(distinct[number], outcome)))
            if progress:
                progress(len(copies[number]))
    return [fits[number] for number in range(len(runs))]


def predict_many(fits: Sequence[Fit], index: Any, *, clip: bool | None = None) -> np.ndarray:
    """Predicts the same cells with every fit.

    Args:
      fits: from `fit_many`.
      index: (cells, axes) integers.
      clip: overrides `Training.clip`. Rank cells by unclipped values, which have no ties at the top.

    Returns:
      (fits, cells), in the data's units.
    """
    for shape in {fit.shape for fit in fits}:
        index = checked_index(index, shape)
    predictions = predict_each(fits, [index] * len(fits))
    for fit, values in zip(fits, predictions, strict=True):
        if fit.clip if clip is None else clip:
            np.clip(values, fit.scale.low, fit.scale.high, out=values)
    return np.reshape(predictions, (len(fits), len(index)))


def predict_each(fits: Sequence[Fit], indices: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each fit's unclipped prediction of its own cells, which the caller has checked."""
    predictions = [np.full(len(index), np.nan) for index in indices]
    groups = defaultdict(list)
    for number, fit in enumerate(fits):
        if fit.status != "diverged" and len(indices[number]):
            groups[_structure((fit.linked_model, fit.params)), len(fit.shape)].append(number)

    for places in groups.values():
        cells = min(_CELLS_PER_QUERY, padded_length(max(len(indices[number]) for number in places), bits=1))
        pieces = [(number, low) for number in places for low in range(0, len(indices[number]), cells)]
        queries = (
            (fits[number].linked_model, fits[number].params, pad(indices[number][low : low + cells], cells))
            for number, low in pieces
        )
        first = next(queries)
        size = devices.chunk_size(len(pieces), devices.traced_bytes(jax.jit(_predict), first))
        answers = devices.map_members(_predict, itertools.chain([first], queries), size)
        for (number, low), scaled in zip(pieces, answers, strict=True):
            scale, target = fits[number].scale, predictions[number][low : low + cells]
            target[:] = scale.offset + scale.unit * scaled[: len(target)].astype(np.float64)
            np.clip(target, *limits(fits[number].bounds), out=target)  # Against rounding.
    return predictions


def count_parameters(model: base.Model, shape: base.Shape) -> int:
    """How many numbers the model learns at its own rank, without padding."""
    context = base.Context(getattr(model, "rank", 1), jax.numpy.ones(1), jax.numpy.ones(1))
    params = jax.eval_shape(lambda: model.init(jax.random.key(0), shape, context))
    return sum(leaf.size for leaf in jax.tree.leaves(params)) if model.learns else 0


def padded_length(length: int, bits: int = 3) -> int:
    """`length` rounded up to a few leading binary digits, so that near sizes share a program."""
    unit = 2 ** max(length.bit_length() - bits, 3)
    return math.ceil(length / unit) * unit


def pad(array: np.ndarray, length: int) -> np.ndarray:
    """Appends rows of zeros."""
    padded = np.zeros((length, *array.shape[1:]), array.dtype)
    padded[: len(array)] = array
    return padded


def program_of(run: Run) -> Hashable:
    """What `checked` runs must share to be trained together."""
    each = run.training
    loop = each.steps, each.batch_size, not each.patience, each.keep_losses, each.loss, each.optimizer
    return _structure((_linked_model(run), run.start)), run.observations.shape, loop


def trainer_of(runs: Sequence[Run]) -> Trainer:
    """Of runs with one program."""
    each, rank = runs[0].training, runs[0].model.slots(max(getattr(run.model, "rank", 1) for run in runs))
    loop = int(each.steps or 0), each.batch_size, bool(each.patience), each.keep_losses
    loss = registry.find(each.loss, "loss") if each.loss else None
    return Trainer(
        runs[0].observations.shape,
        rank,
        *loop,
        loss,
        registry.find(each.optimizer or "optax:adam", "optimizer"),
    )


def member_bytes(trainer: Trainer, member: Member) -> int:
    return 2 * devices.traced_bytes(_first_loss, trainer, member)  # The gradient doubles it.


def _train(runs: Sequence[Run]) -> Iterator[tuple[int, Outcome]]:
    """Trains runs of one structure, and yields each one's place and outcome as it ends."""
    trainer, stops_early = trainer_of(runs), bool(runs[0].training.patience)
    cells = padded_length(max(len(run.observations) for run in runs))
    first = member_of(runs[0], cells)
    size = devices.chunk_size(len(runs), member_bytes(trainer, first), repacked=stops_early)

    outline = jax.eval_shape(trainer.first_pause, first) if stops_early else None
    unstarted = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), outline)
    paused = dict.fromkeys(range(len(runs)), unstarted)
    while paused:
        members = (member_of(runs[number], cells)._replace(pause=paused[number]) for number in list(paused))
        for number, outcome in zip(list(paused), devices.map_members(trainer, members, size), strict=True):
            paused[number] = outcome.pause
            if not outcome.goes_on:
                del paused[number]
                yield number, outcome


def _predict(query: tuple[base.Model, base.Params, np.ndarray]) -> jax.Array:
    return pure.predict(*query)


def checked(runs: Sequence[Run]) -> list[Run]:
    """Seeds share their model and settings, so each pair of objects is validated once."""
    resolved: dict[Hashable, tuple[base.Model, Training]] = {}
    done = []
    for run in runs:
        if not isinstance(run.model, base.Model):
            raise InputError(f"A run needs a model object, such as jtc.models.CPD(), not {run.model!r}.")
        check_seed(run.seed)
        key = id(run.model), id(run.training), run.observations.shape
        if key not in resolved:
            model = checks.checked(run.model, run.observations.shape)
            resolved[key] = model, run.training.for_model(model)
        if bounds := resolved[key][1].bounds:
            run.observations.check_inside(bounds)
        done.append(Run(resolved[key][0], run.observations, run.seed, resolved[key][1], run.start))
    return done


def _split(run: Run) -> tuple[np.ndarray, np.ndarray, Scale]:
    """The training weights, the validation weights, and the scale of the cells with either."""
    observed, share = run.observations, run.training.validation
    scale = Scale.of(observed.value[observed.weight > 0], run.training.scaling, run.training.bounds)
    held_out = np.zeros(len(observed), bool)
    if share:
        place = observed.folds(max(len(observed), 2), run.seed)  # One fold for each distinct cell.
        cells = place.max() + 1
        if cells < 2:
            raise InputError("A validation split needs at least two observed cells.")
        held_out = place < np.clip(round(share * cells), 1, cells - 1)
    return observed.weight * ~held_out, observed.weight * held_out, scale


def _linked_model(run: Run) -> base.Model:
    return link.within(run.model, run.training.bounds or OPEN)


def member_of(run: Run, cells: int) -> Member:
    observed, settings = run.observations, run.training
    weight, validation_weight, scale = _split(run)
    # A left-out value must not reach the program: 0 times an overflow is NaN.
    value = np.where(observed.weight > 0, (observed.value - scale.offset) / scale.unit, 0.0)
    return Member(
        _linked_model(run),
        np.uint32(run.seed),
        pad(observed.index, cells),
        np.int32(len(observed)),
        pad(value.astype(np.float32), cells),
        pad(weight.astype(np.float32), cells),
        pad(validation_weight.astype(np.float32), cells),
        learning_rate=np.float32(settings.learning_rate),
        weight_decay=np.float32(settings.weight_decay),
        patience=np.int32(settings.patience or 0),
        start=run.start,
    )


def _fit(run: Run, outcome: Outcome) -> Fit:
    scale, steps = _split(run)[2], int(outcome.steps)
    stopped = run.model.learns and steps != run.training.steps
    kept = np.arange(0, steps, curve_stride(run.training.steps or 1))
    return Fit(
        run.model,
        run.observations.shape,
        outcome.params,
        scale,
        run.training.clip,
        steps,
        float(outcome.validation_loss) * scale.unit * scale.unit,
        "diverged" if not outcome.finite else "stopped" if stopped else "finished",
        run.training.bounds or OPEN,
        np.column_stack([kept, outcome.losses[: len(kept)]]) if run.training.keep_losses else None,
    )


def _structure(tree: Any) -> Hashable:
    leaves, structure = jax.tree.flatten(tree)
    return structure, tuple(getattr(leaf, "shape", ()) for leaf in leaves)


@functools.partial(jax.jit, static_argnums=0)
def _first_loss(trainer: Trainer, member: Member) -> jax.Array:
    params = trainer.init(member)
    return pure.loss(member.model, params, member.cells, member.value, member.weight, jax.random.key(0))
