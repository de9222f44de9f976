import dataclasses
import itertools

import chex
import jax
import numpy as np
import pytest
import scipy.special

import jtc.graph
from jtc import InputError
from jtc.graph import Graph
from jtc.graph.batching import fit_many
from jtc.graph.graph import OBJECT, SUBJECT
from jtc.graph.settings import Settings
from jtc.graph.solvers import negatives, problem

EVERYTHING = {
    "rank": 5,
    "penalty": 0.5,
    "relation_penalty": 0.7,
    "term_penalty": 0.3,
    "term_weight": 2.0,
    "similarity": 1.5,
    "similar": [("r0", "r2", 1.0), ("r1", "r2", 0.5)],
    "relation_weights": {"r1": 4.0},
}


def test_an_als_iteration_and_its_objective_are_the_textbooks(random_graph, textbook):
    before, after = (
        jtc.graph.fit(random_graph, solver="als", iterations=count, **EVERYTHING) for count in (2, 3)
    )
    X = textbook.slices(random_graph.links, random_graph.weights.astype(float), 24, 3)
    D = before.vocabulary.matrix(random_graph, before.settings, range(24))
    C, w = np.zeros((3, 3)), np.ones(3)
    r0, r1, r2 = map(random_graph.relations.index, ("r0", "r1", "r2"))
    C[r0, r2] = C[r2, r0] = 1.5
    C[r1, r2] = C[r2, r1] = 0.75
    w[r1] = 4

    # The textbook has no weights. In the step for A, a weight is its root on both the slice and its factor.
    A, R, V = (factor.astype(float) for factor in before.factors[:3])
    rooted = [Xk * root for Xk, root in zip(X, w**0.5, strict=True)]
    A = textbook.update_entities(rooted, A, R * w[:, None, None] ** 0.5, 0.5, D * 2**0.5, V.T * 2**0.5)
    R = np.array([textbook.update_relations(X, A, R, 0.7 / w[k], C / w[k])[k] for k in range(3)])
    V = textbook.update_terms(D, A, 0.3 / 2)
    for ours, theirs in zip(after.factors, (A, R, V.T, np.zeros(3)), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-4)

    objective = (
        sum(w[k] * np.square(X[k] - A @ R[k] @ A.T).sum() for k in range(3)) + 2 * np.square(D - A @ V).sum()
    )
    objective += 0.5 * np.square(A).sum() + 0.7 * np.square(R).sum() + 0.3 * np.square(V).sum()
    objective += sum(C[a, b] * np.square(R[a] - R[b]).sum() for a, b in itertools.combinations(range(3), 2))
    assert after.losses[-1] == pytest.approx(objective, rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_als_objective_falls(random_graph, seed):
    losses = jtc.graph.fit(random_graph, 5, "als", seed).losses
    assert losses[-1] < losses[2] < losses[0]


def test_sharded_links_give_the_same_fit(random_graph, random_matcher):
    assert len(jax.devices()) == 2
    sharded = jtc.graph.fit(random_graph, 5, "als", iterations=5, devices=jax.devices())
    for ours, theirs in zip(sharded.factors, random_matcher.factors, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.slow
def test_sharded_gradient_training_gives_the_same_fit(random_graph):
    settings = {"relation_loss": 0.5, "negatives": 5}
    alone, sharded = (
        jtc.graph.fit(
            random_graph, solver="gradient", iterations=2, devices=devices, **EVERYTHING, **settings
        )
        for devices in (None, jax.devices())
    )
    np.testing.assert_allclose(sharded.losses, alone.losses, rtol=1e-4)
    chex.assert_trees_all_close(sharded.factors, alone.factors, atol=1e-3)


@pytest.mark.parametrize("solver", ["als", "gradient"])
def test_a_batched_member_equals_its_fit_alone(random_graph, solver):
    common = {"rank": 5, "iterations": 3, "solver": solver}
    members = [
        Settings(seed=seed, penalty=penalty, **common) for seed, penalty in ((0, 0.1), (1, 0.1), (1, 0.4))
    ]
    batched = dict(fit_many(random_graph, members))
    alone = jtc.graph.fit(random_graph, seed=1, penalty=0.4, **common)
    np.testing.assert_allclose(batched[2].factors.entities, alone.factors.entities, atol=2e-3)
    assert len({matcher.losses[-1] for matcher in batched.values()}) == 3


@pytest.mark.parametrize("solver", ["als", "gradient"])
def test_double_precision_mode_changes_no_fit(random_graph, solver):
    def fitted():
        matcher = jtc.graph.fit(random_graph, 5, solver, iterations=2)
        return matcher.fold_in("n", [("n", "r0", "e1")], {"about": "red"}).factors

    with jax.enable_x64(True):
        in_double = fitted()
    chex.assert_trees_all_equal(in_double, fitted(), strict=True)


def test_average_is_the_mean_of_the_last_passes(random_graph):
    second, third, mean = (
        jtc.graph.fit(random_graph, 5, "gradient", iterations=count, average=last).factors
        for count, last in ((2, 1), (3, 1), (3, 2))
    )
    np.testing.assert_allclose(mean.relations, (second.relations + third.relations) / 2, atol=1e-6)


def test_the_gradient_loss_is_the_dense_cross_entropy(random_graph):
    # With steps this small, the first pass reports the loss of the final factors.
    settings = {"terms": (), "iterations": 1, "learning_rate": 1e-9, "penalty": 0.2, "relation_loss": 0.5}
    matcher = jtc.graph.fit(random_graph, 5, "gradient", **settings)
    A, R = matcher.factors[:2]
    scores, (s, k, o) = np.einsum("ia,kab,jb->ikj", A, R, A), random_graph.links.T
    losses = -sum(
        weight * scipy.special.log_softmax(scores, axis)[s, k, o] for axis, weight in enumerate((1, 0.5, 1))
    )
    rows = (A[s], A[o], np.einsum("na,nab->nb", A[s], R[k]), np.einsum("nab,nb->na", R[k], A[o]))
    losses += 0.2 * np.square(rows).sum(axis=(0, 2))
    assert matcher.losses[0] == pytest.approx((random_graph.weights * losses).mean(), rel=1e-4)


@pytest.mark.parametrize(
    "settings", [{"solver": "als"}, {"solver": "gradient"}, {"solver": "gradient", "negatives": 8}], ids=str
)
def test_a_one_way_relation_is_learnt_in_its_direction(settings):
    beats = [
        (f"{a}{i}", "beats", f"{b}{j}") for a, b in ("rs", "sp", "pr") for i in range(6) for j in range(6)
    ]
    hidden = beats[::7]
    matcher = jtc.graph.fit(Graph.from_triples(sorted({*beats} - {*hidden})), rank=3, **settings)
    assert matcher.score(hidden).min() > matcher.score([link[::-1] for link in hidden]).max()
    assert {name[0] for name, _ in matcher.top("r0", "beats", 6)} == {"s"}
    assert {name[0] for name, _ in matcher.top_subjects("beats", "r0", 6)} == {"p"}


@pytest.mark.filterwarnings("error:.*near zero")
def test_loops_keep_an_entity_from_matching_itself():
    peers = [
        (f"{group}{i}", "knows", f"{group}{j}")
        for group in "ab"
        for i, j in itertools.permutations(range(6), 2)
    ]
    matcher = jtc.graph.fit(Graph.from_triples(peers), 2, "gradient")
    assert {name for name, _ in matcher.top("a0", "knows", 5)} == {"a1", "a2", "a3", "a4", "a5"}
    plain = dataclasses.replace(matcher, factors=matcher.factors._replace(loops=np.zeros(1)))
    assert plain.score([("a0", "knows", "a0")]) > matcher.score([("a0", "knows", "a0")]) + 0.5


@pytest.mark.parametrize("seed", range(20))
def test_blocks_hold_every_entry_once(seed):
    draw = np.random.default_rng(seed)
    count, parts = draw.integers(0, 300), draw.integers(1, 5)
    entries = (
        np.sort(draw.integers(6, size=count)),
        *draw.integers(50, size=(2, count)),
        draw.integers(1, 9, count),
    )
    blocks = problem.Blocks.of(*entries, widest=draw.integers(1, 40), parts=parts)
    filled = blocks.value > 0
    assert len(blocks.slice) % parts == 0
    np.testing.assert_array_equal(
        [blocks.slice[filled.nonzero()[0]], *(column[filled] for column in blocks[1:])], entries
    )


@pytest.mark.parametrize("count", [None, 3])
def test_negatives_obey_types_and_rules(count):
    triples = [(f"p{pair}", "owns", f"c{pair}") for pair in range(10)]
    graph = Graph.from_triples(triples, types=[(name, name[0]) for link in triples for name in link[::2]])
    settings = Settings(
        rules={"owns": lambda subject, object_: subject[1] <= object_[1]}, negatives=count
    ).for_graph(graph)
    links, pools = problem.link_blocks(graph, settings, 5, 1), negatives.pools(graph, settings)
    for end in (SUBJECT, OBJECT):
        draws = count and np.random.default_rng(0).integers(2**31, size=(2, count), dtype=np.int32)
        drawn = jax.device_get(jax.jit(negatives.entities, static_argnums=3)(draws, pools, links, end))
        block, entry, place = drawn.valid.nonzero()
        pairs = np.stack([links.row[block, entry], block * 0, links.column[block, entry]], axis=1)
        pairs[:, end] = np.broadcast_to(drawn.index, (2, drawn.index.shape[1]))[block, place]
        found = {(graph.entities[subject], graph.entities[object_]) for subject, _, object_ in pairs}
        possible = {(f"p{a}", f"c{b}") for a, b in itertools.combinations(range(10), 2)}
        assert found == possible if count is None else set() < found <= possible


def test_negative_terms_stay_within_their_field():
    held = problem.Blocks(np.array([0, 1]), None, np.array([[1], [20]]), None)
    draws = np.random.default_rng(0).integers(2**31, size=(2, 8), dtype=np.int32)
    drawn = jax.device_get(jax.jit(negatives.terms)(draws, np.array([0, 4, 40]), held))
    assert sorted(drawn.index[0][drawn.valid[0, 0]]) == [0, 2, 3]
    assert ((drawn.index[1] >= 4) & (drawn.index[1] < 40)).all()


def test_a_tiny_graph_fits_at_full_rank_with_no_penalty():
    graph = Graph.from_triples([("a", "r", "b"), ("a", "r", "c"), ("Ž", "r", "Ž")])
    matcher = jtc.graph.fit(graph, solver="als", penalty=0)
    np.testing.assert_allclose(matcher.score([*graph.triples(), ("b", "r", "a")]), [1, 1, 1, 0], atol=0.02)


def test_a_fit_that_gives_a_relation_up_says_so(random_graph):
    with pytest.warns(UserWarning, match="near zero for: r"):
        jtc.graph.fit(random_graph, 5, "als", penalty=1e4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rank": 25}, "rank, 25, is above the number of entities, 24"),
        ({"rank": 0}, "rank must be"),
        ({"solver": "ALS "}, "Did you mean als"),
        ({"penlty": 1}, "Did you mean penalty"),
        ({"penalty": -1}, "penalty must be"),
        ({"penalty": "high"}, "penalty must be"),
        ({"negatives": "some"}, "negatives"),
        ({"terms": "name"}, "Did you mean names"),
        ({"language": "englsh"}, "Did you mean english"),
        ({"ageing": 1}, "needs dates"),
        ({"relation_weights": {"r9": 1}}, "Unknown relation 'r9'"),
        ({"relation_weights": {"r0": 0, "r1": 0, "r2": 0}}, "Every relation has weight 0"),
        ({"rules": {"r0": 3}}, "must be a function"),
        ({"similar": [("r0", "r1")]}, "relation, relation, strength"),
        ({"similar": [("r0", "r1", 1)]}, "similarity above 0"),
        ({"relation": "r9"}, "Unknown relation 'r9'"),
    ],
)
def test_bad_settings_are_named(random_graph, settings, message):
    with pytest.raises(InputError, match=message):
        jtc.graph.fit(random_graph, **settings)


def test_limits_are_refused_before_the_work():
    graph = Graph.from_arrays(map(str, range(40_000)), ["r"], [[0, 0, 1]])
    with pytest.raises(InputError, match="parameters; the limit"):
        jtc.graph.fit(graph, rank=30_000)
    with pytest.raises(InputError, match="asks a rule about every pair"):
        jtc.graph.fit(graph, 2, "gradient", rules={"r": lambda *_: True})
    with pytest.raises(InputError, match="Use cross_validate"):
        jtc.graph.cell_auc_pr(Graph.from_arrays(graph.entities, ["r"], [[0, 0, 1], [1, 0, 2]]), 2)
