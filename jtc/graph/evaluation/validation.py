"""Cross-validation: k-fold and time-ordered splits of the links, and folds over every cell."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jtc.errors import InputError, check_count, check_seed
from jtc.graph import ranking
from jtc.graph.evaluation import measures as evaluation
from jtc.graph.evaluation.measures import Measures, default_ends
from jtc.graph.fitting import fit
from jtc.graph.graph import OBJECT, RELATION, SUBJECT, Graph
from jtc.graph.matcher import Matcher
from jtc.graph.solvers.folding import folded_in

MAX_CELLS = 20_000_000


def split(
    graph: Graph,
    relation: str | None = None,
    folds: int = 5,
    *,
    by_time: bool = False,
    new_subjects: bool = False,
    seed: int = 0,
) -> list[tuple[Graph, Graph]]:
    """Splits a graph's links for cross-validation.

    Args:
      relation: split only its links. The others are known in every fold.
      folds: how many.
      by_time: cut the links into `folds` + 1 periods, and test each but the first on those before it.
      new_subjects: keep the links of a subject in one fold.
      seed: of the shuffle.

    Returns:
      (train, test) for each fold.
    """
    check_count("folds", folds, least=1 if by_time else 2)
    check_seed(seed)
    if new_subjects and relation is None:
        raise InputError("Holding out new subjects needs a relation: their other links place them.")
    targeted = np.ones(len(graph), bool)
    if relation is not None:
        targeted = graph.links[:, RELATION] == graph.relations.index(relation)
    units = graph.links[targeted, SUBJECT] if new_subjects else np.flatnonzero(targeted)
    distinct, unit_of = np.unique(units, return_inverse=True)
    if len(distinct) < folds + by_time:
        raise InputError(
            f"{len(distinct)} {'subjects' if new_subjects else 'links'} are too few for {folds} folds."
        )
    fold_of = np.full(len(graph), -1)
    if not by_time:
        fold_of[targeted] = (np.random.default_rng(seed).permutation(len(distinct)) % folds)[unit_of]
        return [(graph.select(fold_of != fold), graph.select(fold_of == fold)) for fold in range(folds)]

    dates = graph.dates[targeted]
    if np.isnan(dates).all():
        raise InputError("A time-ordered split needs dates, and none of these links has one.")
    dates = np.nan_to_num(dates, nan=np.nanmedian(dates))
    first_dates = np.full(len(distinct), np.inf)
    np.minimum.at(first_dates, unit_of, dates)
    cuts = np.sort(first_dates)[np.arange(1, folds + 1) * len(distinct) // (folds + 1)]
    if (np.diff(cuts, prepend=first_dates.min()) == 0).any():
        raise InputError(
            f"Too many links share a date to cut them into {folds + 1} periods. Ask for fewer folds."
        )
    fold_of[targeted] = np.searchsorted(cuts, first_dates, side="right")[unit_of] - 1
    when = graph.dates.copy()
    when[targeted] = dates
    pairs = []
    for fold, cut in enumerate(cuts):
        test = graph.select(fold_of == fold)
        # A test subject's other links are known when its match is asked for. No other later link is.
        describing = ~targeted & np.isin(graph.links[:, SUBJECT], test.links[:, SUBJECT])
        pairs.append((graph.select(describing | np.isnan(when) | (when < cut)), test))
    return pairs


@dataclasses.dataclass(frozen=True)
class Fold:
    """One fit and its test. With `new_subjects`, the test's subjects are kept from the fit and folded in."""

    train: Graph
    test: Graph
    new_subjects: bool = False
    known: Sequence[Graph] = ()

    def to_fit(self) -> Graph:
        if not self.new_subjects:
            return self.train
        new = set(self.test.links[:, SUBJECT].tolist())
        old = self.train.select(~np.isin(self.train.links[:, [SUBJECT, OBJECT]], list(new)).any(axis=1))
        literals = [literal for literal in old.literals if literal.entity not in new]
        return dataclasses.replace(old, literals=literals)

    def measure(self, matcher: Matcher, ends: str, k: int) -> dict[str, Measures]:
        if self.new_subjects:
            new = np.unique(self.test.links[:, SUBJECT]).tolist()
            matcher = folded_in(dataclasses.replace(matcher, graph=self.train), new)
        return evaluation.evaluate(matcher, self.test, known=self.known, ends=ends, k=k)


def cross_validate(
    graph: Graph,
    relation: str | None = None,
    folds: int = 5,
    *,
    by_time: bool = False,
    new_subjects: bool = False,
    ends: str | None = None,
    k: int = 10,
    seed: int = 0,
    **settings: Any,
) -> dict[str, Measures]:
    """What `evaluate` gives, with its `k`, averaged over the `folds` of `split`, with `by_time` and `seed`.

    Args:
      new_subjects: also keep the test's subjects from the fit, and fold them in.
      ends: by default a named relation is asked for its objects, and a whole graph for both ends.
      **settings: those of `fit`. With no solver named, each fold chooses from its own training links.
    """
    ends = ends or default_ends(relation)
    evaluation.check_options(ends, k)
    pairs = split(graph, relation, folds, by_time=by_time, new_subjects=new_subjects, seed=seed)
    held_out = (Fold(train, test, new_subjects) for train, test in pairs)
    settings |= {"seed": seed, "relation": relation if ends == "object" else None}
    return _mean([fold.measure(fit(fold.to_fit(), **settings), ends, k) for fold in held_out])


def cell_auc_pr(
    graph: Graph, folds: int = 10, *, normalise: bool = True, seed: int = 0, **settings: Any
) -> dict[str, float]:
    """The mean AUC-PR of "rescal" and "popularity" over folds of every cell of a small graph's tensor.

    This is the protocol of Nickel et al. 2011: a fold's cells are zero in the fit. `seed` deals them out.

    Args:
      normalise: scale the scores of each pair of entities to length one across the relations.
      **settings: those of `fit`, where the default solver is ALS.
    """
    masks = cell_folds(graph, folds, seed)
    return _mean([cell_fold(graph, hidden, normalise, seed=seed, **settings) for hidden in masks])


def cell_folds(graph: Graph, folds: int, seed: int) -> Iterator[np.ndarray]:
    """Masks of shape subjects × relations × objects."""
    check_count("folds", folds, least=2, most=len(graph))
    check_seed(seed)
    shape = (len(graph.entities), len(graph.relations), len(graph.entities))
    if (cells := shape[0] * shape[1] * shape[2]) > MAX_CELLS:
        raise InputError(
            f"The graph has {cells:,} cells; folds over cells take {MAX_CELLS:,}. Use cross_validate."
        )
    fold_of = np.random.default_rng(seed).permutation(cells).reshape(shape) % folds
    return (fold_of == fold for fold in range(folds))


def cell_fold(graph: Graph, hidden: np.ndarray, normalise: bool, **settings: Any) -> dict[str, float]:
    from sklearn.metrics import average_precision_score

    train = graph.select(~hidden[tuple(graph.links.T)])
    factors, everyone = fit(train, **{"solver": "als", **settings}).factors, np.arange(len(graph.entities))
    relations = range(len(graph.relations))
    slices = [ranking.of_candidates(factors, everyone, relation, OBJECT, everyone) for relation in relations]
    rescal = np.stack(slices, axis=1)
    if normalise:
        rescal /= np.maximum(np.linalg.norm(rescal, axis=1, keepdims=True), np.finfo(np.float32).tiny)
    truth = np.zeros(hidden.shape, bool)
    truth[tuple(graph.links.T)] = True
    popularity = np.broadcast_to((truth & ~hidden).sum(axis=0), hidden.shape)
    return {
        name: float(average_precision_score(truth[hidden], scores[hidden]))
        for name, scores in (("rescal", rescal), ("popularity", popularity))
    }


def _mean(results: Sequence[Any]) -> Any:
    """Over results that are numbers, or alike dicts of them at any depth."""
    if isinstance(results[0], Mapping):
        return {name: _mean([result[name] for result in results]) for name in results[0]}
    return float(np.mean(results))
