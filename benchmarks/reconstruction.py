"""Sets the results of configs/figure6.py beside TensorLy's PARAFAC, run as the paper ran it.

python benchmarks/reconstruction.py DIR
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import tensorly

from jtc.experiments.problems import load_scaled
from jtc.report.tables import markdown


def main(workdir: Path) -> None:
    errors = defaultdict(lambda: defaultdict(list))
    with (workdir / "results.csv").open() as file:
        for row in csv.DictReader(file):
            errors[row["tensor"]][int(row["rank"])].append(float(row["relative_error"]))
    lines = []
    for name, by_rank in errors.items():
        values = load_scaled(name).values
        lines.append([name])
        for rank, ours in by_rank.items():
            factors = tensorly.decomposition.parafac(
                values, rank, 100, init="random", tol=1e-6, random_state=18
            )
            theirs = np.linalg.norm(tensorly.cp_to_tensor(factors) - values) / np.linalg.norm(values)
            lines[-1].append(f"{np.mean(ours):.3f} / {theirs:.3f}")
    print(markdown(["jtc / TensorLy", *(f"Rank {rank}" for rank in by_rank)], lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
