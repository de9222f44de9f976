import pytest

import jtc.graph
from jtc import InputError
from jtc.graph import Graph
from jtc.graph.readers.merging import essence

AWARDS = """id,firm,town
c1,ACME LTD.,Acme
c2,Acme Ltd,Derby
c2,"Acme, Inc.",Derby
c3,Acme Ltd,Derby
c3,Bolt,Derby
"""


@pytest.mark.parametrize(
    "spellings",
    [
        ["Acme Paving", "ACME  PAVING.", "AcmePaving", "Acme-Paving Co., Ltd.", "Acme Paving (Pty) Limited"],
        ["Dvořák s.r.o.", "DVOŘÁK, spol. s r.o.", "Dvořák a.s."],
        ["J & J O'Neil", "J. and J. O’Neil L.L.C."],
    ],
)
def test_spellings_of_one_name_are_alike(spellings):
    assert len(set(map(essence, spellings))) == 1


def test_different_names_stay_apart():
    names = ["1.5", "15", "-15", "1-5", "C", "C#", "C++", "Inc", "Ltd", "?", "!", "Tes", "Tesco", "कम", "काम"]
    names += ["_:a", "_:A", "http://example.org/a/b", "http://example.org/ab"]
    assert len(set(map(essence, names))) == len(names)


@pytest.mark.filterwarnings("error::UserWarning")
def test_merged_names_are_listed_and_still_answer(tmp_path):
    (tmp_path / "a.csv").write_text(AWARDS)
    graph = jtc.graph.read(tmp_path / "a.csv", subject="id", merge_names=True)
    assert graph.merges == [("ACME LTD.", "Acme Ltd"), ("Acme, Inc.", "Acme Ltd")]
    assert [(subject, firm) for subject, relation, firm in graph.triples() if relation == "firm"] == [
        *(("c1", "Acme Ltd"), ("c2", "Acme Ltd"), ("c3", "Acme Ltd"), ("c3", "Bolt"))
    ]
    assert [graph.entities[entity] for entity in graph.types["town"]] == ["Acme", "Derby"]

    jtc.graph.fit(graph, 3, "als").save(tmp_path / "m.jtc")
    matcher = jtc.graph.load(tmp_path / "m.jtc").fold_in("c4", [("c4", "firm", "Acme, Inc.")])
    assert matcher.top_subjects("firm", "ACME LTD.") == matcher.top_subjects("firm", "Acme Ltd")
    with pytest.raises(InputError, match="already in the graph"):
        matcher.fold_in("ACME LTD.", [("c1", "firm", "ACME LTD.")])


def test_lookalikes_are_found_across_files_and_among_relations(tmp_path):
    (tmp_path / "a.csv").write_text("Ann Lee,works for,Bo\nAnn Lee,works for,Di\n")
    (tmp_path / "b.csv").write_text("ann lee,Works_For,Cy\n")
    graph = jtc.graph.read(tmp_path / "a.csv", tmp_path / "b.csv", merge_names=True)
    assert graph.merges == [("ann lee", "Ann Lee"), ("Works_For", "works for")]
    assert ("Ann Lee", "works for", "Cy") in graph.triples()


@pytest.mark.parametrize("asked", ["aecon", "Aecon Construction & Materials", "materials"])
def test_a_name_that_is_not_found_gets_the_nearest(asked):
    names = [*(f"firm {firm}" for firm in range(50)), "A", "Aecon Construction and Materials Limited"]
    with pytest.raises(InputError, match="Did you mean Aecon Construction and"):
        Graph.from_arrays(names, ["r"], [[0, 0, 1]]).entities.index(asked)
