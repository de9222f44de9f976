"""Link prediction on public graphs, with settings chosen on validation data. Needs JTC_DATA_DIR.

python benchmarks/graph_accuracy.py kinships umls codex_s    filtered MRR
python benchmarks/graph_accuracy.py kinships_full            AUC-PR over ten folds of the cells
"""

import os
import sys
from pathlib import Path

import numpy as np

import jtc.graph
from jtc.graph.evaluation.validation import cell_fold, cell_folds
from jtc.report.tables import markdown

PENALTIES = (1, 3, 10, 30)
CANDIDATES = (
    {"solver": "als"},
    {"solver": "gradient"},
    {"solver": "gradient", "loops": False},
    {"solver": "gradient", "relation_loss": 1},
    {"solver": "gradient", "rank": 256},
    {"solver": "gradient", "rank": 256, "iterations": 20, "average": 12},
)


def ranks(folder: Path) -> str:
    train, valid, test = (jtc.graph.read(folder / f"{part}.tsv") for part in ("train", "valid", "test"))
    lines = []
    for settings in CANDIDATES:
        if "rank" in settings:
            settings = settings | {"rank": min(settings["rank"], len(train.entities))}
        matcher = jtc.graph.fit(train, **settings)
        on_valid, on_test = (
            jtc.graph.evaluate(matcher, valid),
            jtc.graph.evaluate(matcher, test, known=[valid]),
        )
        lines.append(
            [
                settings,
                on_valid["rescal"]["mrr"],
                *(on_test["rescal"][measure] for measure in ("mrr", "hits@10")),
            ]
        )
    chosen = max(lines, key=lambda line: line[1])
    chosen[0] = f"{chosen[0]} (chosen)"
    lines.append(
        [
            "popularity",
            on_valid["popularity"]["mrr"],
            *(on_test["popularity"][measure] for measure in ("mrr", "hits@10")),
        ]
    )
    header = [folder.name, "validation MRR", "test MRR", "test hits@10"]
    return markdown(header, [[label, *(f"{value:.3f}" for value in values)] for label, *values in lines])


def cells(folder: Path) -> str:
    graph = jtc.graph.read(folder / "all.tsv")
    folds = list(cell_folds(graph, 10, seed=0))
    chosen, scores = [], []
    for number, test in enumerate(folds):
        rest, valid = graph.select(~test[tuple(graph.links.T)]), folds[number - 1]
        chosen.append(
            max(
                PENALTIES,
                key=lambda penalty: cell_fold(rest, valid, True, rank=100, penalty=penalty)["rescal"],
            )
        )
        scores.append(cell_fold(graph, test, True, rank=100, penalty=chosen[-1]))
    results = {
        f"penalties chosen on validation: {chosen}": np.mean([score["rescal"] for score in scores]),
        "default settings": jtc.graph.cell_auc_pr(graph, rank=100)["rescal"],
        "default settings, scores not normalised": jtc.graph.cell_auc_pr(graph, rank=100, normalise=False)[
            "rescal"
        ],
        "popularity": np.mean([score["popularity"] for score in scores]),
    }
    return markdown(
        [f"{folder.name}, ALS at rank 100", "AUC-PR"],
        [[name, f"{value:.4f}"] for name, value in results.items()],
    )


if __name__ == "__main__":
    for name in sys.argv[1:]:
        folder = Path(os.environ["JTC_DATA_DIR"], "graphs", name)
        print((cells if (folder / "all.tsv").exists() else ranks)(folder), end="\n\n", flush=True)
