"""Each extension on a graph planted so that only it can find the answer."""

import datetime

import numpy as np
import pytest

import jtc.graph
from jtc import InputError
from jtc.graph import Graph
from jtc.graph.extensions import weighting
from jtc.graph.extensions.terms import Vocabulary
from jtc.graph.settings import Settings

SOLVERS = pytest.mark.parametrize("solver", ["als", "gradient"])
TRADES = ("pave", "pump", "plant")
AWARDS = [(f"c{job}", "won_by", f"firm {job % 3}") for job in range(36)]
TRAIN, TEST = AWARDS[:27], AWARDS[27:]


def described(attribute, value):
    return Graph.from_triples(TRAIN, literals=[(f"c{job}", attribute, value(job)) for job in range(36)])


def right(matcher, test=TEST):
    firms = [f"firm {firm}" for firm in range(3)]
    return np.mean(
        [matcher.top(subject, "won_by", 1, among=firms)[0][0] == firm for subject, _, firm in test]
    )


@SOLVERS
def test_stemmed_text_places_contracts_that_have_no_links(solver):
    graph = described("about", lambda job: TRADES[job % 3].rstrip("e") + ("ing" if job < 27 else "ED!"))
    assert right(jtc.graph.fit(graph, 6, solver)) == 1
    if solver == "als":
        assert right(jtc.graph.fit(graph, 6, solver, terms=())) < 0.7


def test_binned_numbers_place_contracts():
    assert (
        right(
            jtc.graph.fit(
                described("amount", lambda job: 1000 ** (job % 3) * (1 + job / 50)), 6, "als", bins=3
            )
        )
        == 1
    )


def test_names_place_contracts():
    awards = [(f"http://example.org/{TRADES[job % 3]}Job_{job}", *AWARDS[job][1:]) for job in range(36)]
    graph = Graph.from_triples(awards[:27], literals=[(award[0], "open", True) for award in awards])
    assert right(jtc.graph.fit(graph, 6, "als", terms="names"), awards[27:]) == 1
    assert right(jtc.graph.fit(graph, 6, "als", terms=()), awards[27:]) < 0.7


def test_the_names_of_outgoing_links_place_contracts():
    graph = Graph.from_triples(
        TRAIN + [(f"c{job}", "buyer", f"{TRADES[job % 3]} office{job}") for job in range(36)]
    )
    assert right(jtc.graph.fit(graph, 6, "als", terms="links", relation_weights={"buyer": 0})) == 1
    assert right(jtc.graph.fit(graph, 6, "als", terms=(), relation_weights={"buyer": 0})) < 0.7


def test_a_row_of_terms_has_length_one_in_each_field():
    graph = Graph.from_triples(
        [("a", "r", "b")],
        literals=[("a", "t", "Řeka, rivers and RIVER"), ("b", "t", "and"), ("a", "n", 0), ("b", "n", 5)],
    )
    settings = Settings().for_graph(graph)
    vocabulary = Vocabulary.of(graph, settings)
    assert [term for _, term in vocabulary.terms] == ["bin 0", "bin 1", "and", "river", "řeka"]
    words = np.log([2, 3, 3]) / np.linalg.norm(np.log([2, 3, 3]))
    np.testing.assert_allclose(
        vocabulary.matrix(graph, settings, range(2)).toarray(), [[1, 0, *words], [0, 1, 1, 0, 0]], 1e-6
    )


def test_types_limit_the_matches():
    types = [(subject, "contract") for subject, _, _ in TRAIN] + [
        (f"firm {firm}", "firm") for firm in range(4)
    ]
    triples = [*TRAIN, ("firm 3", "owns", "firm 0"), ("bank", "owns", "firm 1"), ("x", "owns", "firm 1")]

    def matches(ranges=None, **settings):
        graph = Graph.from_triples(triples, types=[*types, ("bank", "bank")], ranges=ranges)
        return {name for name, _ in jtc.graph.fit(graph, 10, "als", **settings).top("c0", "won_by", 99)}

    assert matches() == {"firm 0", "firm 1", "firm 2", "firm 3"}
    assert matches({"won_by": ["bank"]}) == {"firm 0", "firm 1", "firm 2", "bank"}
    assert len(matches(typed=False)) == 33


@pytest.mark.filterwarnings("error:.*near zero")
def test_types_spare_gradient_training_the_rank_to_learn_them():
    """One dimension cannot both tell people from pets and tell who likes which."""
    likes = [(f"p{i}", "likes", f"q{j}") for i in range(10) for j in range(10) if i % 2 == j % 2]
    graph = Graph.from_triples(likes, types=[(name, name[0]) for link in likes for name in link[::2]])
    typed, untyped = (jtc.graph.fit(graph, 1, "gradient", typed=flag).losses[-1] for flag in (True, False))
    assert typed < untyped - 1


@SOLVERS
def test_a_rule_limits_the_matches_and_must_come_with_a_saved_matcher(solver, tmp_path):
    rules = {"parent_of": lambda subject, object_: int(subject) > int(object_)}
    graph = Graph.from_triples(
        [(str(age), "parent_of", str(age - gap)) for age in range(3, 9) for gap in (2, 3)]
    )
    jtc.graph.fit(graph, 8, solver, rules=rules).save(tmp_path / "m")
    with pytest.raises(InputError, match="rule for parent_of"):
        jtc.graph.load(tmp_path / "m")
    matcher = jtc.graph.load(tmp_path / "m", rules)
    assert sorted(name for name, _ in matcher.top("4", "parent_of")) == list("0123")
    assert sorted(name for name, _ in matcher.top_subjects("parent_of", "4")) == list("5678")


@SOLVERS
def test_ageing_prefers_the_recent_winner(solver):
    awards = [(f"c{job}", "won_by", "old", 1, "2015-06-01") for job in range(12)]
    awards += [(f"c{job}", "won_by", "new", 1, "2024-06-01") for job in range(12, 18)]
    graph = Graph.from_triples(awards + [(f"c{job}", "buyer", "city") for job in range(18)])
    for ageing, winner in ((0, "old"), (1, "new")):
        matcher = jtc.graph.fit(graph, 4, solver, ageing=ageing).fold_in("c", [("c", "buyer", "city")])
        assert matcher.top("c", "won_by", 1, among=["old", "new"])[0][0] == winner


def test_ageing_counts_from_the_latest_date_and_gives_undated_links_the_median():
    dates = [datetime.date(2020, 1, 1), "2016-01-01", "2012-01-01", None]
    graph = Graph.from_triples(
        [("a", "r", f"b{number}", 2, date) for number, date in enumerate(dates)] + [("a", "s", "a")]
    )
    values = weighting.link_values(graph, Settings(ageing=0.25))
    np.testing.assert_allclose(values, [*(2 * np.exp([0, -1, -2, -1])), 1], rtol=1e-6)


def test_gradient_training_follows_the_weightier_of_two_hints():
    """The buyer and the site agree on the winner of the known contracts, and disagree on the rest."""
    hints = [(f"c{job}", "buyer", f"buyer {job % 3}") for job in range(36)]
    hints += [(f"c{job}", "site", f"site {(job + (job >= 27)) % 3}") for job in range(36)]
    graph = Graph.from_triples(TRAIN + hints)
    assert right(jtc.graph.fit(graph, 8, "gradient", relation_weights={"site": 0.05})) == 1
    assert right(jtc.graph.fit(graph, 8, "gradient", relation_weights={"buyer": 0.05})) == 0


@pytest.mark.filterwarnings("ignore:.*near zero")
def test_the_weightier_of_two_rival_relations_gets_the_rank_in_als():
    keys = {"remainder": lambda entity: entity % 3, "third": lambda entity: entity // 4}
    pairs = [(a, b) for a in range(12) for b in range(12)]
    graph = Graph.from_triples(
        [(str(a), name, str(b)) for name, key in keys.items() for a, b in pairs if key(a) == key(b)]
    )
    for name, key in keys.items():
        weights = {other: 1 if other == name else 0.02 for other in keys}
        matcher = jtc.graph.fit(graph, 3, "als", relation_weights=weights)
        [rival] = set(keys) - {name}
        assert {key(int(match)) for match, _ in matcher.top("0", name, 4)} == {0}
        assert {keys[rival](int(match)) for match, _ in matcher.top("0", rival, 4)} != {0}


@SOLVERS
def test_a_rare_relation_learns_from_a_similar_one(solver):
    graph = Graph.from_triples([(s, "bid_by", o) for s, _, o in AWARDS] + AWARDS[:36:3])
    others = [award for award in AWARDS if award[2] != "firm 0"]
    tied, free = (jtc.graph.fit(graph, 6, solver, similarity=strength) for strength in (100, 1e-6))
    wrong = [(subject, relation, "firm 0") for subject, relation, _ in others]
    margins = [(matcher.score(others) - matcher.score(wrong)).min() for matcher in (tied, free)]
    assert margins[0] > max(margins[1], 0) + 0.05


def test_similarity_defaults_to_the_overlap_of_subjects_and_objects():
    graph = Graph.from_triples([("a", "r", "b"), ("a", "r", "c"), ("a", "s", "b"), ("b", "t", "a")])
    np.testing.assert_allclose(
        weighting.similarities(graph, Settings(similarity=1)), [[0, 2 / 3, 0], [2 / 3, 0, 0], [0, 0, 0]]
    )
