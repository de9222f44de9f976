"""The short HTML that a notebook shows for an object. All text is escaped here."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np

from jtc.completion.trust import Trust
from jtc.errors import listing
from jtc.grid import Grid
from jtc.grid.region import Region
from jtc.observations import Observations

ROWS = 5


def of_completion(grid: Grid, observed: Observations, trust: Trust) -> str:
    """From what the fit left behind, so that showing a completion predicts nothing."""
    heading = f"Completion: {len(observed):,} of {Region.of(grid).size:,} cells observed"
    caption = (
        f"Cross-validated error {trust.error:.4g}, against {trust.median_error:.4g} for the plain median"
        f"{'' if trust.has_signal else ': no clear signal'}. See trust() for more."
    )
    rows = [
        [axis.name, listing(map(repr, axis.ranges) if axis.ranges else axis.labels, 8), len(np.unique(seen))]
        for axis, seen in zip(grid.modes, observed.index.T, strict=True)
    ]
    return card(heading, caption, ["axis", "levels", "levels observed"], rows)


def card(heading: str, caption: str, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A heading over a table, which is left out if it has no rows."""
    body = "".join(_row("td", row) for row in rows)
    table = f"<p>{escape(caption)}</p><table>{_row('th', names)}{body}</table>" if body else ""
    # The classes keep Jupyter from typesetting what lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(heading)}</b>{table}</div>'


def _row(tag: str, cells: Iterable[Any]) -> str:
    texts = (f"{cell:.5g}" if isinstance(cell, float) else str(cell) for cell in cells)
    return f"<tr>{''.join(f'<{tag}>{escape(text)}</{tag}>' for text in texts)}</tr>"
