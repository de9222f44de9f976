"""What the page's charts share, as plotly.js takes it. A shape or a dash repeats whatever a colour says."""

from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple, Self

import numpy as np

from jtc.report.summary import Summary
from jtc.trials.trial import Trial

# From Okabe and Ito's palette for the colour-blind.
BLUE, VERMILION, GREEN, PURPLE, GREY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#8b96a3"
_LETTERS = 18  # Of one label.

Trace = dict[str, Any]


class Chart(NamedTuple):
    title: str
    traces: list[Trace]
    layout: dict[str, Any]
    rows: int = 0  # Its height in lines of text, if the usual one will not do.


class Scale(NamedTuple):
    """How a target is drawn. An outlier is pinned just outside the other values, which it would flatten."""

    log: bool
    low: float
    high: float

    @classmethod
    def of(cls, summary: Summary, number: int) -> Self:
        name, _, completion = summary.findings.outcomes[number]
        observed, runs = completion.observed, finished_runs(summary, name)
        values = [run.values[name] for run in runs if not summary.is_doubtful(run, name)]
        sound = np.delete(observed.value, observed.find(summary.outlier_cells[number]))
        low, middle, high = np.quantile([*values, *sound], [0, 0.5, 1]).tolist()
        if low > 0 and high > 20 * low and middle < high / 4:
            return cls(True, low / 1.5, high * 1.5)
        return cls(False, low - (high - low) / 10, high + (high - low) / 10)

    def axis(self, title: str) -> dict[str, Any]:
        ticks = {"dtick": "D2"} if self.log and self.high < 1000 * self.low else {}  # At 1, 2 and 5.
        return {"title": {"text": short(title, 40)}, "type": "log" if self.log else "linear", **ticks}

    def pinned(self, values: Any) -> list[float]:
        return np.clip(values, self.low, self.high).tolist()


def markers(
    x: list[Any],
    y: list[Any],
    texts: list[str],
    name: str,
    color: str,
    symbol: str = "circle",
    size: int = 6,
    opacity: float = 0.6,
) -> Trace:
    marker = {"color": color, "symbol": symbol, "size": size, "opacity": opacity}
    return {
        "x": x,
        "y": y,
        "text": texts,
        "hoverinfo": "text",
        "mode": "markers",
        "name": name,
        "marker": marker,
    }


def finished_runs(summary: Summary, target: str) -> list[Trial]:
    return [run for run in summary.findings.runs if run.state == "done" and target in run.values]


def spread(length: int, most: int) -> np.ndarray:
    return np.linspace(0, length - 1, min(length, most)).round().astype(int)


def brief(labels: Sequence[str]) -> list[str]:
    """Long labels lose the words that all of them start or end with, so that what differs is not cut."""
    words = [label.split(" ") for label in labels if label]
    if len(words) < 2 or max(map(len, labels)) <= _LETTERS:
        return [label or "(unused)" for label in labels]
    spare = min(map(len, words)) - 1
    start = min(_shared(words), spare)
    end = min(_shared([each[::-1] for each in words]), spare - start)
    kept = (" ".join(label.split(" ")[start : -end or None]) for label in labels)
    return [f"{'…' * bool(start)}{text}{'…' * bool(end)}" if text else "(unused)" for text in kept]


def _shared(lists: Sequence[Sequence[str]]) -> int:
    """How many items all of them start with."""
    return [*(len({*items}) > 1 for items in zip(*lists, strict=False)), True].index(True)


def cut(text: str, letters: int) -> str:
    """In the middle, since long names often differ only at their ends."""
    return text if len(text) <= letters else f"{text[: letters // 2]}…{text[1 - letters // 2 :]}"


def short(text: str, letters: int = _LETTERS) -> str:
    """plotly.js reads tags and entities in all its text."""
    return escape(cut(text, letters), quote=False)
