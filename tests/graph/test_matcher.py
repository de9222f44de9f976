import dataclasses
import json
import pickle

import numpy as np
import pytest

import jtc.graph
from jtc import InputError
from jtc.graph import Graph, ranking


@pytest.mark.parametrize("seed", range(10))
def test_top_equals_a_full_sort_in_both_directions(random_matcher, seed, monkeypatch):
    draw, graph = np.random.default_rng(seed), random_matcher.graph
    monkeypatch.setattr(ranking, "CHUNK", int(draw.integers(1, 30)))
    # Small integers give many exact ties, and an R that is far from symmetric.
    A, R, loops = (draw.integers(-2, 3, shape).astype(np.float32) for shape in ((24, 5), (3, 5, 5), 3))
    factors = random_matcher.factors._replace(entities=A, relations=R, loops=loops)
    matcher = dataclasses.replace(random_matcher, factors=factors)
    names, k, (given, relation) = list(graph.entities), int(draw.integers(1, 30)), draw.integers((24, 3))
    dense, among = A @ R[relation] @ A.T + loops[relation] * np.eye(24), list(draw.choice(names, 15))
    name, predicate, known = names[given], graph.relations[relation], set(graph.triples())

    for scores, triple, top in (
        (
            dense[given],
            lambda other: (name, predicate, other),
            lambda **options: matcher.top(name, predicate, k, **options),
        ),
        (
            dense[:, given],
            lambda other: (other, predicate, name),
            lambda **options: matcher.top_subjects(predicate, name, k, **options),
        ),
    ):
        ordered = sorted(zip(names, scores, strict=True), key=lambda pair: -pair[1])
        np.testing.assert_array_equal(matcher.score(map(triple, names)), scores)
        assert top() == ordered[:k]
        assert top(among=among) == [pair for pair in ordered if pair[0] in among][:k]
        assert top(exclude_known=True) == [pair for pair in ordered if triple(pair[0]) not in known][:k]
        assert top(among=[]) == []


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda matcher: matcher.top("e233", "r0"), "Unknown entity 'e233'. Did you mean e23"),
        (lambda matcher: matcher.top("e1", "R1"), "Unknown relation 'R1'. Did you mean r1"),
        (lambda matcher: matcher.top("e1", "r1", 0), "k must be"),
        (lambda matcher: matcher.top(1, "r1"), "must be text"),
        (lambda matcher: matcher.top("e1", "r1", among="e2"), "list of names"),
        (lambda matcher: matcher.score(("e1", "r1", "e2")), "Expected a list of"),
        (lambda matcher: matcher.fold_in("e1", [("e1", "r1", "e2")]), "already in the graph"),
        (lambda matcher: matcher.fold_in("n", [("e1", "r1", "e2")]), "must have 'n'"),
        (lambda matcher: matcher.fold_in("n", literals={"abut": "red"}), "Did you mean about"),
        (lambda matcher: matcher.fold_in("n", literals={"about": "mauve"}), "Nothing places"),
    ],
)
def test_bad_questions_are_named(random_matcher, ask, message):
    with pytest.raises(InputError, match=message):
        ask(random_matcher)


def test_a_matcher_and_its_parts_print_as_one_line():
    graph = Graph.from_triples([("a", "r", "b"), ("b", "r", "c")], literals=[("a", "about", "red fox")])
    matcher = jtc.graph.fit(graph, 2, "als", iterations=2, penalty=0.01)
    assert repr(graph) == "Graph(3 entities, 1 relations, 2 links, 1 literals, 0 types)"
    assert repr(matcher) == f"Matcher(als, rank 2, {graph})"
    assert repr(graph.entities) == "Names(a, b, c)"
    assert repr(matcher.vocabulary) == "Vocabulary(2 terms)"
    assert repr(matcher.factors) == "Factors(entities (3, 2), relations (1, 2, 2), terms (2, 2), loops (1,))"
    assert repr(matcher.constraints) == "Constraints(0 types, 0 rules)"
    assert repr(matcher.settings) == (
        "Settings(rank=2, iterations=2, penalty=0.01, relation_penalty=0.01, term_penalty=0.01, "
        "negatives='all')"
    )


def test_near_matches_are_found_among_many_names():
    graph = Graph.from_arrays(
        [*(f"firm {firm}" for firm in range(20_000)), "Dvořák a syn"], ["r"], [[0, 0, 1]]
    )
    with pytest.raises(InputError, match="Did you mean Dvořák a syn"):
        graph.entities.index("Dvorak a syn")


def test_folding_in_is_least_squares_over_what_is_known(random_matcher):
    graph, (A, R, V, _) = random_matcher.graph, random_matcher.factors
    links = [("n", "r0", "e1"), ("n", "r0", "e2"), ("e3", "r1", "n")]
    folded = random_matcher.fold_in("n", links, {"about": "Red"})
    fields, terms = np.transpose(random_matcher.vocabulary.terms)
    about = fields == "literal:about"
    r0, r1 = map(graph.relations.index, ("r0", "r1"))
    design = np.concatenate(
        [A @ R[r0].T, A @ R[r1], V[about], random_matcher.settings.penalty**0.5 * np.eye(5)]
    )
    target = [name in ("e1", "e2") for name in graph.entities] + [name == "e3" for name in graph.entities]
    target += [term == "red" for term in terms[about]] + [0] * 5
    np.testing.assert_allclose(folded.factors.entities[-1], np.linalg.lstsq(design, target)[0], atol=1e-5)
    np.testing.assert_array_equal(folded.score(graph.triples()), random_matcher.score(graph.triples()))
    assert "n" not in graph.entities
    assert not {"e1", "e2"} & dict(folded.top("n", "r0", 99, exclude_known=True)).keys()


@pytest.mark.parametrize("solver", ["als", "gradient"])
def test_a_new_contract_is_matched_without_a_new_fit(solver):
    matcher = jtc.graph.fit(jtc.graph.read("synthetic_awards"), solver=solver)
    for region, text, trade in (
        ("North", "new asphalt on a pavement", "Paving"),
        ("East", "A bus engine", "Fleet"),
    ):
        folded = matcher.fold_in(
            "new", [("new", "buyer", f"{region} Council")], {"description": text}, ["contract"]
        )
        assert folded.top("new", "supplier", 1)[0][0].startswith(f"Synthetic {trade} {region}")
    as_text, as_number = (
        matcher.fold_in("new", literals={"amount": amount}) for amount in ("$90,000.00", 90000)
    )
    assert as_text.top("new", "supplier") == as_number.top("new", "supplier")


def test_a_saved_matcher_answers_and_folds_in_alike(random_matcher, tmp_path):
    random_matcher.save(tmp_path / "m.jtc")
    answers = [
        (
            matcher.top("e1", "r0", exclude_known=True),
            matcher.fold_in("n", literals={"size": 1, "about": "red"}).top("n", "r1"),
        )
        for matcher in (random_matcher, jtc.graph.load(tmp_path / "m.jtc"))
    ]
    assert answers[0] == answers[1]
    assert [path.name for path in tmp_path.iterdir()] == ["m.jtc"]


def test_a_failed_save_keeps_the_old_file(random_matcher, tmp_path):
    random_matcher.save(tmp_path / "m")
    before = (tmp_path / "m").read_bytes()
    with pytest.raises(ValueError, match="pickle"):
        dataclasses.replace(random_matcher, losses=np.array([object()])).save(tmp_path / "m")
    assert (tmp_path / "m").read_bytes() == before


def test_other_files_are_refused(random_matcher, tmp_path):
    path = tmp_path / "m.npz"
    random_matcher.save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    for content in (whole[:-200], b"", pickle.dumps([1])):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged, or is not a saved matcher"):
            jtc.graph.load(path)
    later = np.frombuffer(json.dumps({"jtc_matcher": 3}).encode(), np.uint8)
    for change, message in (({"A": arrays["A"][1:]}, "do not fit"), ({"about": later}, "Upgrade jtc")):
        np.savez(path, **arrays | change)
        with pytest.raises(InputError, match=message):
            jtc.graph.load(path)
