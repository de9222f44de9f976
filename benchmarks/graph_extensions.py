"""Each extension switched on or off, from the default settings and with no tuning. Needs JTC_DATA_DIR.

python benchmarks/graph_extensions.py toronto     the supplier of a contract, by three protocols
python benchmarks/graph_extensions.py ablations   Toronto in time order, and Mondial's locatedIn
"""

import os
import sys
from pathlib import Path

import jtc.graph
from jtc.report.tables import markdown

GRAPHS = Path(os.environ["JTC_DATA_DIR"], "graphs")
SOLVERS = ("als", "gradient")
PROTOCOLS = {
    "5 folds": {"folds": 5},
    "3 periods": {"folds": 3, "by_time": True},
    "3 periods, contracts folded in": {"folds": 3, "by_time": True, "new_subjects": True},
}


def toronto() -> None:
    graph = jtc.graph.read(GRAPHS / "toronto_awards/awards.csv")
    measures = ["hits@10", "mrr@10", "prediction_coverage", "catalogue_coverage@10", "long_tail@10"]
    lines = []
    for protocol, options in PROTOCOLS.items():
        results = {
            solver: jtc.graph.cross_validate(graph, "supplier", solver=solver, **options)
            for solver in SOLVERS
        }
        models = {solver: result["rescal"] for solver, result in results.items()} | {
            "popularity": results["als"]["popularity"]
        }
        lines += [
            [protocol, model, *(f"{measured[name]:.3f}" for name in measures)]
            for model, measured in models.items()
        ]
    print(markdown(["protocol", "model", *measures], lines))


def ablation(title: str, relation: str, measure, more: dict) -> None:
    variants = {
        "default: literals and types": {},
        "no literals": {"terms": ()},
        "no types": {"typed": False},
        "names as terms": {"terms": ("literals", "names")},
        "links as terms": {"terms": ("literals", "links")},
        "weight 4 on the relation": {"relation_weights": {relation: 4}},
        "similarity 1": {"similarity": 1},
    }
    lines = []
    for label, settings in (variants | more).items():
        results = [measure(solver=solver, **settings) for solver in SOLVERS]
        lines.append(
            [
                label,
                *(f"{result['rescal']['mrr']:.3f}" for result in results),
                f"{results[0]['popularity']['mrr']:.3f}",
            ]
        )
    print(markdown([f"{title}: MRR", *SOLVERS, "popularity"], lines), end="\n\n", flush=True)


def ablations() -> None:
    awards = jtc.graph.read(GRAPHS / "toronto_awards/awards.csv")
    ablation(
        "Toronto, supplier",
        "supplier",
        lambda **settings: jtc.graph.cross_validate(awards, "supplier", **PROTOCOLS["3 periods"], **settings),
        {"ageing 0.5": {"ageing": 0.5}},
    )
    train, test = jtc.graph.split(jtc.graph.read(*sorted(GRAPHS.glob("mondial_europe/*.ttl"))), "locatedIn")[
        0
    ]
    ablation(
        "Mondial, locatedIn",
        "locatedIn",
        lambda **settings: jtc.graph.evaluate(jtc.graph.fit(train, **settings), test, ends="object"),
        {},
    )


if __name__ == "__main__":
    {"toronto": toronto, "ablations": ablations}[sys.argv[1]]()
