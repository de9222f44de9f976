"""Every combination of some settings, for several seeds, on every fold."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from tqdm import tqdm

from jtc.errors import InputError, check_count
from jtc.graph.evaluation import measures as evaluation
from jtc.graph.evaluation.validation import Fold
from jtc.graph.fitting import fit_many
from jtc.graph.settings import Settings
from jtc.io.journal import Journal

# These take a sequence as one value.
_NEVER_SWEPT = ("terms", "similar")


class Sweep:
    """`settings` are those of `fit`, and a tuple sweeps its values. All are checked before any is run."""

    def __init__(
        self, folds: Sequence[Fold], settings: Mapping[str, Any], seeds: int, ends: str, k: int
    ) -> None:
        check_count("seeds", seeds)
        evaluation.check_options(ends, k)
        if "seed" in settings or settings.get("rules"):
            raise InputError("A sweep takes its seeds from `seeds`, and takes no rules.")
        self.folds, self.ends, self.k = folds, ends, k
        axes = {
            name: values
            for name, values in settings.items()
            if isinstance(values, tuple | list) and name not in _NEVER_SWEPT
        }
        self.swept = [name for name in axes if name != "rank"]
        self.members = [
            Settings.of({**settings, **dict(zip([*axes, "seed"], values, strict=True))})
            for values in itertools.product(*axes.values(), range(seeds))
        ]
        if not self.members:
            raise InputError("A setting has an empty tuple of values.")
        graph = folds[0].to_fit()
        self._ranks = [member.for_graph(graph).rank for member in self.members]

    def run(self, journal: Journal) -> list[dict[str, Any]]:
        """A row for each fit, and one for popularity in each fold. Skips the fits that the journal holds."""
        done = {(record["fold"], record["member"]) for record in journal.records}
        total = len(self.folds) * len(self.members)
        with tqdm(total=total, initial=len(done), unit="fit", disable=None) as progress:
            for number, fold in enumerate(self.folds):
                waiting = [at for at in range(len(self.members)) if (number, at) not in done]
                for at, matcher in fit_many(fold.to_fit(), [self.members[at] for at in waiting]):
                    measures = None if matcher.diverged else fold.measure(matcher, self.ends, self.k)
                    journal.append({"fold": number, "member": waiting[at], "measures": measures})
                    progress.update()
        return self._rows(journal.records)

    def _rows(self, records: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        rows, baselines = [], {}
        for record in sorted(records, key=lambda record: (record["member"], record["fold"])):
            member, fold, measures = self.members[record["member"]], record["fold"], record["measures"]
            row = {"model": "rescal", "rank": self._ranks[record["member"]]}
            row |= {name: getattr(member, name) for name in self.swept} | {"seed": member.seed, "fold": fold}
            rows.append(
                row | ({"status": "ok", **measures["rescal"]} if measures else {"status": "diverged"})
            )
            if measures:
                baselines[fold] = {
                    "model": "popularity",
                    "fold": fold,
                    "status": "ok",
                    **measures["popularity"],
                }
        return [*rows, *baselines.values()]
