"""Changes one setting at a time, and keeps a change that ranks held-out links clearly better."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jtc.graph import patterns
from jtc.graph.batching import fit_many
from jtc.graph.choice import FEWEST_TO_COMPARE, Choice, described
from jtc.graph.choosing import blending, candidates, held_out
from jtc.graph.evaluation.measures import ENDS, Measures, default_ends, evaluate
from jtc.graph.extensions.weighting import relation_weights
from jtc.graph.graph import RELATION, Graph
from jtc.graph.matcher import Matcher
from jtc.graph.names import short
from jtc.graph.settings import GRADIENT_ONLY, Settings
from jtc.graph.solvers import negatives
from jtc.io.progress import say

_NEGLIGIBLE_SHARE = 0.01  # In a very large graph, leaving so few links out is better than a second long fit.


class Candidate(NamedTuple):
    named: Mapping[str, Any]
    settings: Settings
    matchers: Sequence[Matcher]  # One for each split, as are the contests.
    contests: Sequence[blending.Contests]
    weights: np.ndarray
    reciprocal_ranks: np.ndarray

    def beats(self, other: "Candidate") -> bool:
        """By more than the standard error of the difference."""
        gains = self.reciprocal_ranks - other.reciprocal_ranks
        return bool(gains.mean() > gains.std() / np.sqrt(len(gains)))


class Search:
    """`given` has the settings that the user named. They are never changed."""

    def __init__(
        self, graph: Graph, given: Mapping[str, Any], relation: str | None, devices: Any, progress: bool
    ) -> None:
        self._graph, self._given, self._devices, self._progress = graph, given, devices, progress
        self._relation, self._ends = relation, default_ends(relation)
        self._first = candidates.first(graph, given)
        settings = candidates.completed(graph, self._first)
        if not negatives.can_apply_rules(graph, settings):
            self._first |= {"solver": "als"}
        relations = np.flatnonzero(relation_weights(graph, settings))
        if relation is not None:
            relations = np.array([graph.relations.index(relation)])
        self._asked = np.array([patterns.kind_of(int(k), end) for k in relations for end in ENDS[self._ends]])
        self._splits = held_out.splits(graph, relations, ENDS[self._ends], settings.seed)
        self._held = sum(len(split.test) for split in self._splits)
        self._held_share = self._held / max(np.isin(graph.links[:, RELATION], relations).sum(), 1)
        self._spent = 0.0
        self._tried: list[tuple[str, float]] = []

    def matcher(self) -> Matcher:
        """The best settings, fitted to all the links."""
        best, graph = self._best(), self._graph
        settings = best.settings if best else candidates.completed(graph, self._first)
        if best and self._held_share < _NEGLIGIBLE_SHARE and not patterns.are_affordable(graph):
            matcher = dataclasses.replace(best.matchers[0], graph=graph)
        else:
            [(_, matcher)] = fit_many(graph, [settings], self._devices, self._progress)
        relation = self._relation and short(graph.relations.full(self._relation))
        held, measures = (self._held, self._measures(best)) if best else (0, {})
        choice = Choice(described(settings, graph), self._tried, relation, held, measures)
        weights = best.weights if best else blending.usual_weights(matcher)
        return dataclasses.replace(_blended(matcher, weights), choice=choice)

    def _best(self) -> Candidate | None:
        leaders = self._trials([self._first]) if self._splits else []
        if not leaders or self._held < FEWEST_TO_COMPARE:
            return leaders[0] if leaders else None
        for changes in candidates.changes(self._graph, lambda: leaders[-1].settings):
            batch = [{**leaders[-1].named, **change} for change in changes]
            if not self._given.keys() & changes[0] and self._can_try(batch):
                better = [trial for trial in self._trials(batch) if trial.beats(leaders[-1])]
                if better:
                    leaders[:] = [max(better, key=lambda trial: trial.reciprocal_ranks.mean())]
        return leaders[-1]

    def _can_try(self, batch: Sequence[Mapping[str, Any]]) -> bool:
        if batch[0]["solver"] == "als" and self._given.keys() & set(GRADIENT_ONLY):
            return False
        members = [candidates.completed(self._graph, named) for named in batch]
        if members[0].solver == "gradient" and not negatives.can_apply_rules(self._graph, members[0]):
            return False
        return self._spent + self._cost(members) <= candidates.BUDGET

    def _cost(self, members: Sequence[Settings]) -> float:
        return len(self._splits) * sum(candidates.cost(self._graph, member) for member in members)

    def _trials(self, batch: Sequence[Mapping[str, Any]]) -> list[Candidate]:
        """Those of the batch that do not diverge."""
        members = [candidates.completed(self._graph, named) for named in batch]
        self._spent += self._cost(members)
        fits = [dict(fit_many(split.train, members, self._devices, self._progress)) for split in self._splits]
        trials = []
        for position, (named, settings) in enumerate(zip(batch, members, strict=True)):
            matchers = [by_position[position] for by_position in fits]
            if any(matcher.diverged for matcher in matchers):
                continue
            contests = [
                blending.contests(matcher, split.test, ENDS[self._ends])
                for matcher, split in zip(matchers, self._splits, strict=True)
            ]
            pooled = blending.joined(contests)
            weights = self._weights(matchers[0], pooled)
            ranks = pooled.reciprocal_ranks(weights)
            trials.append(Candidate(named, settings, matchers, contests, weights, ranks))
            self._tried.append((described(settings, self._graph), float(ranks.mean())))
            if self._progress:
                say("Tried {}: MRR {:.3f}".format(*self._tried[-1]))
        return trials

    def _weights(self, matcher: Matcher, contests: blending.Contests) -> np.ndarray:
        usual = blending.usual_weights(matcher)
        has_patterns = patterns.are_affordable(self._graph)
        return blending.learnt_weights(contests, usual, self._asked) if has_patterns else usual

    def _measures(self, trial: Candidate) -> dict[str, Measures]:
        """Each half of the held-out links is ranked with weights that were learnt on the other."""
        pooled, results, sizes = blending.joined(trial.contests), [], []
        for half in range(2):
            weights = self._weights(trial.matchers[0], pooled.select(pooled.link % 2 != half))
            for matcher, (_, test) in zip(trial.matchers, self._splits, strict=True):
                if len(part := test.select(np.arange(len(test)) % 2 == half)):
                    others = [test.select(np.arange(len(test)) % 2 != half)]
                    results.append(evaluate(_blended(matcher, weights), part, known=others, ends=self._ends))
                    sizes.append(len(part))
        return {
            model: {
                name: float(np.average([result[model][name] for result in results], weights=sizes))
                for name in ("mrr", "hits@10")
            }
            for model in results[0]
        }


def _blended(matcher: Matcher, weights: np.ndarray) -> Matcher:
    if not patterns.are_affordable(matcher.graph):
        return matcher
    blend = patterns.Blend(weights.astype(np.float32), len(matcher.graph.entities))
    return dataclasses.replace(matcher, blend=blend)
