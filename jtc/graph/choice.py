"""The record of what the default chose."""

import dataclasses
from collections.abc import Mapping, Sequence

from jtc.graph.graph import Graph
from jtc.graph.settings import Settings

FEWEST_TO_COMPARE = 20  # Held-out links.


@dataclasses.dataclass(frozen=True)
class Choice:
    chosen: str
    trials: Sequence[tuple[str, float]]  # Each fit that was tried, and its MRR on the held-out links.
    relation: str | None  # The one that was held out, or None for all.
    links: int  # How many were held out.
    measures: Mapping[str, Mapping[str, float]]  # As from `evaluate`. Empty if no link was held out.

    def __str__(self) -> str:
        if not self.links:
            return f"Used {self.chosen}. The graph has too few links to hold any out and choose on them."
        ours, baseline = self.measures["rescal"], self.measures["popularity"]
        figures = (
            f"{label} {ours[name]:.3f} (popularity {baseline[name]:.3f})"
            for label, name in (("MRR", "mrr"), ("hits@10", "hits@10"))
        )
        links = f"{self.links:,} held-out links" + (f" of {self.relation}" if self.relation else "")
        tried = len(self.trials)
        verdict = f"Chose {self.chosen}, of {tried} tried" if tried > 1 else f"Used {self.chosen}"
        caution = (
            "These are too few to choose on, or to trust."
            if self.links < FEWEST_TO_COMPARE
            else "Links to newcomers are harder: cross-validate to measure those too."
        )
        return f"{verdict}.\nOn {links}, between entities with other links: {', '.join(figures)}.\n{caution}"


def described(settings: Settings, graph: Graph) -> str:
    parts = [settings.solver, f"rank {settings.rank}", f"penalty {settings.penalty:.3g}"]
    if settings.relation_loss:
        parts.append(f"relation loss {settings.relation_loss:g}")
    if graph.types:
        parts.append("types" if settings.typed else "no types")
    if graph.literals and "literals" not in settings.terms:
        parts.append("no literals")
    return ", ".join([*parts, *(name for name in settings.terms if name != "literals" or graph.literals)])
