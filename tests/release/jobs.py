"""The jobs behind the stored files in tests/fixtures, and what is asked of their results.

write_fixtures.py runs this with the release, so it uses only what the release has.
"""

import csv
import json
from pathlib import Path

import jax.numpy as jnp
import numpy as np
from sklearn.datasets import load_iris
from sklearn.neighbors import KNeighborsClassifier

import jtc
from jtc.cli import main
from jtc.models import CPD, base
from jtc.sklearn import CompletionSearchCV
from jtc.tasks import EstimatorTask, QueryTask, generate

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
RULES = {"won_by": lambda _, supplier: supplier != "s0"}


class Squashed(CPD):
    """A fork with a numeric and a static field of its own."""

    gain: float = 1.0
    squash: str = base.static(default="none")

    def predict(self, params, index, key=None):
        value = self.gain * super().predict(params, index, key)
        return jnp.tanh(value) if self.squash == "tanh" else value


def completion_answers(result):
    top, trust = result.top(3), result.trust()
    numbers = {
        "values": result.values,
        "interval": result.interval(0.8),
        "top": [value for _, value in top],
        "importance": [result.importance()[name] for name in result.grid.names],
        "trust": [trust.observed, trust.error, trust.median_error, trust.has_signal],
    }
    exact = {
        "axes": dict(result.grid.axes),
        "top": [cell for cell, _ in top],
        "unseen": {name: list(levels) for name, levels in trust.unseen_levels.items()},
    }
    return _answers(numbers, exact)


def tensor_answers(tensor):
    grid = tensor.grid
    exact = {"axes": dict(grid.axes), "kinds": (grid.categorical, grid.ordered), "task": tensor.task}
    return _answers({"values": tensor.values}, exact | {"description": tensor.description})


def cardinality_answers(model):
    query = {"amount": (">=", [20, 30, 80]), "placed": ("<=", "2023-12-24"), "city": ("<=", "F")}
    exact = {
        "estimates": np.array(model.estimate(query)).tolist(),
        "about": (model.description, model.queries),
    }
    return _answers({}, exact | {"total": int(model.counts.sum()), "axes": list(model.predicates)})


def chosen_matcher_answers(matcher):
    answers = matcher_answers(matcher)
    answers["exact"] |= {"merges": list(map(list, matcher.graph.merges)), "chosen": matcher.choice.chosen}
    answers["numbers"]["held out"] = [matcher.choice.links, matcher.choice.measures["rescal"]["mrr"]]
    return answers


def matcher_answers(matcher):
    folded = matcher.fold_in("new", literals={"about": "pumping", "price": 30.0})
    rankings = [
        matcher.top("c0", "won_by"),
        matcher.top_subjects("won_by", "s1"),
        folded.top("new", "won_by"),
    ]
    numbers = {"scores": [score for ranking in rankings for _, score in ranking], "losses": matcher.losses}
    names = (
        "rank",
        "solver",
        "seed",
        "iterations",
        "penalty",
        "terms",
        "bins",
        "relation_weights",
        "similar",
    )
    exact = {name: getattr(matcher.settings, name) for name in names}
    return _answers(numbers, exact | {"names": [name for ranking in rankings for name, _ in ranking]})


def _answers(numbers, exact):
    rounded = {name: np.asarray(array, float).round(6).ravel().tolist() for name, array in numbers.items()}
    return {"numbers": rounded, "exact": {name: repr(value) for name, value in exact.items()}}


# Each of these runs to its end from the journal, and returns its results as numbers.


def search(journal):
    space = {"depth": [2, 4, None], "rate": [0.01, 0.1]}
    found = jtc.optimize(
        lambda params: (params["depth"] or 8) * params["rate"], space, 6, journal=journal, progress=False
    )
    return sorted(value for _, value in found.results)


def search_cv(journal):
    grid = {"n_neighbors": [1, 9, 45], "p": [1, 2]}
    found = CompletionSearchCV(KNeighborsClassifier(), grid, n_iter=6, cv=2, random_state=0, journal=journal)
    return found.fit(*load_iris(return_X_y=True)).cv_results_["mean_test_score"].tolist()


def generation(journal):
    task = EstimatorTask(
        dataset="iris", model="knn", folds=2, axes={"n_neighbors": [1, 5, 9, 25], "p": [1, 2]}
    )
    return generate(task, journal.with_suffix(".npz")).values.ravel().tolist()


def cardinality_fit(journal):
    axes = {"amount": {"thresholds": [15, 40, 100]}, "city": {"thresholds": ["F", "P"]}}
    tables = {"tables": ["orders", "customers"], "join": [("orders.customer_id", "customers.id")]}
    with QueryTask(source="synthetic_shop", where="amount AND city", axes=axes, **tables) as task:
        return jtc.cardinality.fit(task, 1.0, journal=journal).queries


def experiment_sweep(journal):
    return _sweep(journal, "experiment_config.py", "mae")


def graph_sweep(journal):
    return _sweep(journal, "graph_config.py", "mrr")


def _sweep(journal, config, measure):
    """The configs name their data relative to the current folder, since a journal records the name."""
    main(["run", f"--config={FIXTURES / config}", f"--workdir={journal.parent}"])
    with (journal.parent / "results.csv").open() as file:
        return [float(row[measure]) for row in csv.DictReader(file)]


JOURNALS = {
    job.__name__: job
    for job in (search, search_cv, generation, cardinality_fit, experiment_sweep, graph_sweep)
}
SWEEP_DATA = ("sweep_first.npy", "sweep_second.npy", "sweep_graph.tsv")


def journal_in(folder, name):
    return folder / ("journal.jsonl" if name.endswith("sweep") else "job.journal")


def finished_records(journal):
    records = map(json.loads, journal.read_text().splitlines()[1:])
    return sum(bool(record.keys() & {"value", "rows", "measures"}) for record in records)
