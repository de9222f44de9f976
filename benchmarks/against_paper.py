"""Reads the results of configs/figure3.py or table2.py to table4.py, and tests the paper's claims on them.

python benchmarks/against_paper.py DIR [DIR ...]
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from paper import FIGURE_3_ERRORS
from scipy.stats import gmean

from jtc.datasets import FIGURE_3
from jtc.report.tables import label, markdown


def report(workdir: Path) -> str:
    scores = defaultdict(lambda: defaultdict(list))
    with (workdir / "results.csv").open() as file:
        for row in csv.DictReader(file):
            scores[row["model"], label(row)][row["tensor"]].append(float(row["mae"]))
    errors = {
        method: np.array([np.mean(by_tensor[name]) for name in FIGURE_3])
        for method, by_tensor in scores.items()
    }
    singles = {method: error for method, error in errors.items() if not method[0].startswith("tensemble")}

    if len(singles) == len(errors):
        lines = []
        for (model, name), error in errors.items():
            paper = FIGURE_3_ERRORS[model]
            lines.append(
                [
                    name,
                    f"{gmean(error):.4f}",
                    f"{gmean(paper):.4f}",
                    f"{gmean(error / paper):.2f}",
                    sum(error < paper),
                ]
            )
        return markdown(["Method", "jtc", "Paper", "Ratio", "Tensors ahead"], lines)

    best = min(singles.values(), key=gmean)
    lines = [
        [name, f"{gmean(error):.4f}", f"{gmean(error / best):.3f}", sum(error < best)]
        for (_, name), error in errors.items()
    ]
    return markdown(["Method", "Error", "Relative to the best rank", "Tensors ahead of it"], lines)


if __name__ == "__main__":
    print(*(report(Path(folder)) for folder in sys.argv[1:]), sep="\n\n")
