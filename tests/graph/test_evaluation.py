import dataclasses
import datetime

import numpy as np
import pytest
import scipy.stats
from sklearn.metrics import average_precision_score

import jtc.graph
from jtc import InputError
from jtc.graph import Graph
from jtc.graph.evaluation import measures as evaluation
from jtc.graph.evaluation.validation import Fold, cell_fold, cell_folds


@pytest.mark.parametrize("seed", range(5))
def test_measures_equal_a_dense_reference(random_matcher, seed, monkeypatch):
    monkeypatch.setattr(evaluation, "_CELLS_AT_ONCE", 100)
    draw, whole = np.random.default_rng(seed), random_matcher.graph
    part = draw.choice(3, len(whole), p=[0.7, 0.1, 0.2])
    train, valid, test = (whole.select(part == number) for number in range(3))
    A, R = (draw.integers(-1, 2, shape).astype(np.float32) for shape in ((24, 5), (3, 5, 5)))
    factors = random_matcher.factors._replace(entities=A, relations=R)
    matcher = dataclasses.replace(random_matcher, graph=train, factors=factors)
    results = jtc.graph.evaluate(matcher, test, known=[valid], k=5)

    state = np.full((24, 3, 24), -1)
    state[tuple(whole.links.T)] = part
    counts = [np.broadcast_to((state == 0).sum(axis, keepdims=True), state.shape) for axis in (0, 2)]
    for model, (forward, backward) in {
        "rescal": [np.einsum("ia,kab,jb->ikj", A, R, A)] * 2,
        "popularity": counts,
    }.items():
        ranks, labels, pooled = [], [], []
        for scores, kinds in ((forward, state), (backward.T, state.T)):
            for row, kind in zip(scores.reshape(-1, 24), kinds.reshape(-1, 24), strict=True):
                ranks += [scipy.stats.rankdata([-score, *-row[kind < 0]])[0] for score in row[kind == 2]]
                if 2 in kind:
                    labels += [1] * sum(kind == 2) + [0] * sum(kind < 0)
                    pooled += [*row[kind == 2], *row[kind < 0]]
        ranks = np.array(ranks)
        expected = {
            "mrr": np.mean(1 / ranks),
            "mrr@5": np.mean((ranks <= 5) / ranks),
            "hits@3": np.mean(ranks <= 3),
        }
        expected["auc_pr"] = average_precision_score(labels, pooled)
        assert {name: results[model][name] for name in expected} == pytest.approx(expected)


def test_coverage_and_misses():
    firms = "AAAABBCD"
    triples = [(f"c{contract}", "won_by", firm) for contract, firm in enumerate(firms)] + [
        ("x", "near", "c0")
    ]
    types = [(firm, "firm") for firm in firms]
    graph = Graph.from_triples(triples, types=types, literals=[("silent", "about", "nothing")])
    test = [
        ("x", "won_by", "B"),
        ("silent", "won_by", "A"),
        ("stranger", "won_by", "A"),
        ("x", "won_by", "c1"),
    ]
    results = jtc.graph.evaluate(jtc.graph.fit(graph, solver="als", terms=()), test, ends="object", k=2)
    assert results["rescal"]["prediction_coverage"] == 2 / 4
    expected = {
        "mrr": (1 / 2 + 1) / 4,
        "prediction_coverage": 3 / 4,
        "catalogue_coverage@2": 2 / 4,
        "long_tail@2": 1 / 2,
    }
    assert {name: results["popularity"][name] for name in expected} == expected


def dated_graph(seed):
    draw, start = np.random.default_rng(seed), datetime.date(2020, 1, 1)
    rows = []
    for contract in range(40):
        date = start + datetime.timedelta(int(draw.integers(25)))
        rows += [(f"c{contract}", "won_by", f"f{firm}", 1, date) for firm in draw.integers(9, size=2)]
        rows.append((f"c{contract}", "buyer", "city", 1, date))
    return Graph.from_triples(rows, literals=[(f"c{contract}", "size", contract) for contract in range(40)])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("new_subjects", [False, True])
def test_splits_leak_nothing(seed, new_subjects):
    graph = dated_graph(seed)
    awards = {triple for triple in graph.triples() if triple[1] == "won_by"}
    pairs = jtc.graph.split(graph, "won_by", 4, new_subjects=new_subjects, seed=seed)
    assert sorted(triple for _, test in pairs for triple in test.triples()) == sorted(awards)
    for train, test in pairs:
        assert set(train.triples()) == set(graph.triples()) - set(test.triples())
        if new_subjects:
            fitted = Fold(train, test, new_subjects).to_fit()
            assert not {*fitted.links[:, 0], *(literal.entity for literal in fitted.literals)} & {
                *test.links[:, 0]
            }

    for train, test in jtc.graph.split(graph, "won_by", 3, by_time=True, new_subjects=new_subjects):
        later = train.select(train.dates >= test.dates.min())
        assert set(later.triples()) == {(subject, "buyer", "city") for subject, _, _ in test.triples()}
        assert len(train) - len(later) == (graph.dates < test.dates.min()).sum()


def test_folded_in_contracts_beat_popularity():
    graph = jtc.graph.read("synthetic_awards")
    results = jtc.graph.cross_validate(graph, "supplier", 1, by_time=True, new_subjects=True, solver="als")
    assert results["rescal"]["mrr"] > 2 * results["popularity"]["mrr"]


def test_kinships_reaches_the_published_auc_pr(data_dir):
    graph = jtc.graph.read(data_dir / "graphs/kinships_full/all.tsv")
    assert cell_fold(graph, next(cell_folds(graph, 10, 0)), True, rank=100)["rescal"] > 0.93


def test_cell_folds_find_a_planted_pattern():
    triples = [(str(a), f"r{(a + b) % 2}", str(b)) for a in range(16) for b in range(16)]
    scores = jtc.graph.cell_auc_pr(Graph.from_triples(triples), 3, rank=2)
    assert scores["rescal"] > 0.99 > 0.6 > scores["popularity"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "folds must be"),
        ({"folds": 9999}, "too few for 9999 folds"),
        ({"by_time": True}, "needs dates"),
        ({"new_subjects": True}, "needs a relation"),
        ({"ends": "objects"}, "Did you mean object"),
    ],
)
def test_bad_protocols_are_named(random_graph, options, message):
    with pytest.raises(InputError, match=message):
        jtc.graph.cross_validate(random_graph, **options)


def test_a_test_set_must_be_new_and_about_this_graph(random_matcher):
    with pytest.raises(InputError, match="already among the fitted"):
        jtc.graph.evaluate(random_matcher, random_matcher.graph)
    with pytest.raises(InputError, match="No test link"):
        jtc.graph.evaluate(random_matcher, [("a", "b", "c")])
