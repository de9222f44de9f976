"""The default, which chooses for itself; the patterns that it adds; and the reasons for a match."""

import dataclasses
import itertools

import numpy as np
import pytest
import scipy.optimize

import jtc.graph
from jtc.graph import Graph, patterns
from jtc.graph.choosing import blending, candidates, held_out
from jtc.graph.graph import OBJECT, SUBJECT

# Leaves the search little to try, since each trial compiles a program.
FIXED = {"rank": 4, "penalty": 0.05, "iterations": 4, "relation_loss": 0, "solver": "auto"}


@pytest.fixture(scope="module")
def friends():
    """Random pairs, each linked both ways: a low rank cannot tell them, but the reverse link does."""
    pairs = np.random.default_rng(0).integers(80, size=(200, 2))
    return Graph.from_triples([(f"p{a}", "knows", f"p{b}") for pair in pairs for a, b in (pair, pair[::-1])])


@pytest.fixture(scope="module")
def blended(random_matcher):
    weights = np.random.default_rng(0).uniform(0.2, 1, (6, 1 + len(patterns.NAMES))).astype(np.float32)
    return dataclasses.replace(random_matcher, blend=patterns.Blend(weights, 24))


@pytest.mark.parametrize(("relation", "end"), [(0, OBJECT), (1, SUBJECT)])
def test_patterns_equal_a_dense_reference(random_matcher, relation, end):
    graph = random_matcher.graph
    X = np.zeros((3, 2, 24, 24))
    for (subject, kind, object_), weight in zip(graph.links, graph.weights, strict=True):
        X[kind, 0, subject, object_] = X[kind, 1, object_, subject] = weight
    asked, X = 2 * relation + (end == SUBJECT), X.reshape(6, 24, 24)
    answers, arrows, apart = X[asked], np.sign(X), 1 - np.eye(24)

    def confidence(counts):
        return (counts > 0) * (counts * arrows[asked]).sum() / (counts[answers.any(axis=1)].sum() + 5)

    def unit(rows):
        return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)

    others, traits = np.delete(arrows, asked, axis=0), np.hstack(arrows)
    D = random_matcher.vocabulary.matrix(graph, random_matcher.settings, range(24)).toarray()
    cosines = [rows @ rows.T for rows in (unit(traits * np.log1p(24 / traits.sum(axis=0).clip(1))), unit(D))]
    damped = [np.max([confidence(a @ b * apart) for a, b in itertools.product(arrows, arrows)], axis=0)]
    damped += [(cosine**3 * apart) @ answers for cosine in cosines]
    damped += [unit(answers) @ cosine for cosine in cosines]
    expected = [np.tile(np.log1p(answers.sum(axis=0)), (24, 1)), others.max(axis=0)]
    expected += [np.max(list(map(confidence, others)), axis=0), *np.log1p(100 * np.array(damped))]
    np.testing.assert_allclose(random_matcher.patterns.of(np.arange(24), relation, end), expected, atol=1e-4)


def test_a_blended_matcher_answers_alike_everywhere(blended, tmp_path):
    links = list(itertools.product(blended.graph.entities, blended.graph.relations, blended.graph.entities))
    scores = dict(zip(links, blended.score(links), strict=True))
    for name, score in blended.top("e3", "r1", 24):
        assert score == pytest.approx(scores["e3", "r1", name])

    folded = blended.fold_in("n", [("n", "r0", "e1"), ("e2", "r1", "n")], {"about": "red"})
    folded.save(tmp_path / "m")
    loaded = jtc.graph.load(tmp_path / "m")
    np.testing.assert_allclose(loaded.score(links), list(scores.values()), rtol=1e-5)
    assert loaded.top("n", "r2") == folded.top("n", "r2")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("ends", [(OBJECT,), (OBJECT, SUBJECT)])
def test_held_out_links_are_apart_and_leave_every_answer_a_link(seed, ends):
    draw = np.random.default_rng(seed)
    triples = [(f"c{draw.integers(90)}", f"r{draw.integers(2)}", f"f{draw.integers(60)}") for _ in range(150)]
    graph = Graph.from_triples(triples, literals=[(f"c{job}", "size", job) for job in range(90)])
    first, second = held_out.splits(graph, np.array([1]), ends, seed)
    assert not {*first.test.triples()} & {*second.test.triples()}
    for train, test in (first, second):
        assert sorted([*train.triples(), *test.triples()]) == sorted(graph.triples())
        assert set(test.links[:, 1]) == {1}
        assert np.isin(test.links[:, ends], train.links[:, ::2]).all()


def test_the_learnt_weights_minimise_their_loss():
    draw, width = np.random.default_rng(0), 1 + len(patterns.NAMES)
    leads = draw.normal(-0.2, 1, (40, width, 6)).astype(np.float32)
    held = blending.Contests(np.arange(40), np.arange(40) % 2, leads, draw.integers(3, size=(40, 6)) * 1.0)
    usual = np.tile(np.eye(width)[0], (3, 1))

    def loss(changes):
        shared, *own = changes.reshape(3, width)
        margins = np.einsum("nf,nfr->nr", (usual[0] + shared + own)[held.kind], leads)
        chances = 1 / (1 + (held.counts * np.exp(margins)).sum(axis=1))
        return (1 - chances**0.3).sum() / 0.3 + (shared @ shared + 5 * np.square(own).sum()) / 2

    shared, *own = scipy.optimize.minimize(loss, np.zeros(3 * width)).x.reshape(3, width)
    expected = [*(usual[0] + shared + own), usual[0]]
    np.testing.assert_allclose(blending.learnt_weights(held, usual, np.arange(2)), expected, atol=5e-3)


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_default_finds_what_factors_cannot_and_says_how_well(friends, capsys):
    train, test = jtc.graph.split(friends, folds=8)[0]
    matcher = jtc.graph.fit(train, progress=True, **FIXED)
    found, plain = (
        jtc.graph.evaluate(model, test)["rescal"]["mrr"]
        for model in (matcher, dataclasses.replace(matcher, blend=None))
    )
    assert found > 0.6 > 0.3 > plain
    # A third of the links are held out, and so a third of their reverses too.
    assert matcher.choice.measures["rescal"]["mrr"] == pytest.approx(2 / 3 * found, abs=0.1)
    assert matcher.graph is train
    assert (matcher.settings.rank, matcher.settings.iterations) == (4, 4)
    assert f"(popularity {matcher.choice.measures['popularity']['mrr']:.3f})" in capsys.readouterr().err


def test_names_are_used_where_only_they_help():
    trades = ("paving", "pumps", "parks", "lights", "roofs", "buses")
    awards = [(f"{trades[job % 6]} job{job}", "won_by", f"firm{job % 6}") for job in range(90)]
    graph = Graph.from_triples(awards + [(job, "buyer", "city") for job, _, _ in awards])
    matcher = jtc.graph.fit(graph, relation="won_by", **FIXED)
    assert "names" in matcher.settings.terms
    assert matcher.choice.measures["rescal"]["mrr"] > 0.9


def test_a_default_that_does_not_beat_popularity_warns():
    graph = Graph.from_triples(
        [(f"c{job}", kind, end) for job in range(60) for kind, end in (("by", "f"), ("in", "x"))]
    )
    with pytest.warns(UserWarning, match="does not beat popularity"):
        jtc.graph.fit(graph, relation="by", **FIXED)


def test_too_few_links_to_hold_out_are_said_to_be():
    matcher = jtc.graph.fit(Graph.from_triples([("a", "r", "b"), ("c", "r", "d")]))
    assert "too few links" in str(matcher.choice)
    assert matcher.top("a", "r", 1)[0][0] == "b"


def test_a_graph_past_the_limits_gets_one_fit_and_no_patterns(friends, monkeypatch):
    monkeypatch.setattr(candidates, "BUDGET", 0)
    monkeypatch.setattr(patterns, "MAX_LINKS", 10)
    matcher = jtc.graph.fit(friends, 4, iterations=4)
    assert (len(matcher.choice.trials), matcher.blend) == (1, None)


def test_rules_too_costly_for_gradient_training_leave_als(friends, monkeypatch):
    monkeypatch.setattr("jtc.graph.solvers.negatives.MAX_RULE_CALLS", 10)
    matcher = jtc.graph.fit(friends, 4, penalty=0.1, rules={"knows": lambda a, b: a != b})
    assert matcher.settings.solver == "als"


def test_a_setting_of_the_gradient_solver_is_used_and_rules_out_als(random_graph):
    matcher = jtc.graph.fit(random_graph, rank=5, iterations=5, penalty=0.1, learning_rate=0.5)
    assert matcher.settings.learning_rate == 0.5
    assert {tried.partition(",")[0] for tried, _ in matcher.choice.trials} == {"gradient"}


def test_a_reasons_support_is_what_the_patterns_lose_without_it(blended):
    weights = blended.blend.weights.copy()
    weights[:, 0] = 0
    matcher = dataclasses.replace(blended, blend=blended.blend._replace(weights=weights))
    supports, falls = [], []
    for subject in ("e1", "e2", "e3"):
        match = (subject, "r0", matcher.top(subject, "r0", 1, exclude_known=True)[0][0])
        for reason in (reason for reason in matcher.reasons(*match, k=999) if not reason.is_term):
            rest = matcher.graph.select([link != reason[:3] for link in matcher.graph.triples()])
            supports.append(reason.support)
            falls.append(
                (matcher.score([match]) - dataclasses.replace(matcher, graph=rest).score([match]))[0]
            )
    assert np.corrcoef(supports, falls)[0, 1] > 0.8


@pytest.fixture(scope="module")
def contracts():
    """A contract's trade decides its firm. Its site and its other word are the same for all."""
    trades = ("paving", "pumps", "parks")
    links = [(f"c{job}", "won_by", f"firm {job % 3}") for job in range(27)]
    links += [(f"c{job}", "site", "town") for job in range(30)]
    links += [(f"c{job}", "buyer", trades[job % 3]) for job in range(0, 30, 2)]
    literals = [(f"c{job}", "about", f"new {trades[job % 3]}") for job in range(1, 30, 2)]
    return Graph.from_triples(links, literals=literals)


def test_in_als_a_new_fit_loses_most_without_the_strongest_reason(contracts):
    match = ("c28", "won_by", "firm 0")
    own = [
        reason for reason in jtc.graph.fit(contracts, 8, "als").reasons(*match, k=99) if reason[0] == "c28"
    ]
    strongest, other = (
        jtc.graph.fit(contracts.select([link != reason[:3] for link in contracts.triples()]), 8, "als").score(
            [match]
        )
        for reason in own
    )
    assert strongest < other - 0.1


def test_the_fact_that_tells_supports_the_right_match_and_not_a_wrong_one(contracts):
    matcher = jtc.graph.fit(contracts, 8, "gradient")
    for job, telling in ((28, ("c28", "buyer", "pumps")), (29, ("c29", "about", "park"))):
        right, wrong = (
            {reason[:3]: reason.support for reason in matcher.reasons(f"c{job}", "won_by", firm, k=99)}
            for firm in (f"firm {job % 3}", "firm 0")
        )
        own = [fact for fact in right if fact[0] == f"c{job}"]
        assert max(own, key=lambda fact: right[fact] - wrong.get(fact, 0)) == telling
