"""Seeks the best cell, or the front, by expected improvement."""

import numpy as np

from jtc.grid.region import Region, distinct, leaders
from jtc.search import sparse
from jtc.search.beliefs import MAX_SUPPOSED, Beliefs
from jtc.search.offer import Offer
from jtc.search.strategies import screening

_SCORED_CELLS, _SHORTLIST = 20_000, 300
_RANDOM_STARTS, _ALLOWED_STARTS, _BEAM = 1000, 100, 5
_ROUNDS, _BATCH_ROUNDS = 7, 3


def extend(beliefs: Beliefs, offer: Offer, count: int, random: np.random.Generator) -> None:
    """One cell at a time, each as if the pending ones had been measured."""
    fidelity, region = offer.goal.fidelity, offer.region
    if fidelity and region.holding({fidelity.axis: fidelity.full}).size:
        region = region.holding({fidelity.axis: fidelity.full})
    wanted = len(offer.cells) + count
    beliefs = beliefs.supposing(offer.grid.as_rows(offer.pending[-MAX_SUPPOSED:]))
    size = 1 if count == 1 and not fidelity else max(_SHORTLIST, count)
    shortlist = _best(beliefs, offer, region, size, random)
    for number in range(min(count, MAX_SUPPOSED)):
        if number:
            beliefs = beliefs.supposing(offer.grid.as_rows(offer.cells[-1:]))
            if region.size > _SCORED_CELLS:  # The first's rivals all lie around it.
                starts = np.concatenate([shortlist[:_SHORTLIST], _starts(offer, region, random, _SHORTLIST)])
                best = _climb(beliefs, offer, region, starts, size, random, _BATCH_ROUNDS)
                shortlist = best if count <= _SHORTLIST else distinct(np.concatenate([best, shortlist]))
            else:
                head = shortlist[:_SHORTLIST]
                shortlist[:_SHORTLIST] = head[np.argsort(-beliefs.log_worth(head), kind="stable")]
            if count > _SHORTLIST:
                shortlist = shortlist[np.argsort(-beliefs.log_worth(shortlist), kind="stable")]
        free = leaders(shortlist, np.zeros(len(shortlist)), screening.CELLS if fidelity else 1, offer.is_free)
        if not len(free):
            return
        offer.add(screening.choose(beliefs, offer, free) if fidelity else free)
    offer.add(leaders(shortlist, np.zeros(len(shortlist)), wanted - len(offer.cells), offer.is_free))


def _best(
    beliefs: Beliefs, offer: Offer, region: Region, count: int, random: np.random.Generator
) -> np.ndarray:
    if region.size <= _SCORED_CELLS:
        return region.best(beliefs.log_worth, count, offer.is_free)
    leading = offer.leaders(_BEAM, random)
    if offer.goal.fidelity:
        leading[:, offer.goal.fidelity.axis] = offer.goal.fidelity.full
    starts = [_starts(offer, region, random, _RANDOM_STARTS), leading, _moves(offer, region, leading, random)]
    return _climb(beliefs, offer, region, np.concatenate(starts), count, random, _ROUNDS)


def _starts(offer: Offer, region: Region, random: np.random.Generator, count: int) -> np.ndarray:
    if offer.where is None:
        return region.sample(count, random)
    return sparse.at_random(offer, region, min(count, _ALLOWED_STARTS), random)


def _moves(offer: Offer, region: Region, cells: np.ndarray, random: np.random.Generator) -> np.ndarray:
    moved = region.neighbours(cells, random)
    if offer.where is None:
        return moved
    moved = distinct(np.concatenate([moved, sparse.trades(region, cells, random, offer.used())]))
    return moved[np.array([*map(offer.is_free, moved)], bool)]


def _climb(
    beliefs: Beliefs,
    offer: Offer,
    region: Region,
    starts: np.ndarray,
    count: int,
    random: np.random.Generator,
    rounds: int,
) -> np.ndarray:
    def moves(cells: np.ndarray, random: np.random.Generator) -> np.ndarray:
        return _moves(offer, region, cells, random)

    return region.climb(beliefs.log_worth, count, offer.is_free, starts, random, _BEAM, moves, rounds)
