import csv
import datetime
import sys

import duckdb
import numpy as np
import pytest

import jtc.graph
from jtc import InputError
from jtc.graph import Graph
from jtc.graph.extensions.constraints import Constraints
from jtc.graph.graph import OBJECT
from jtc.graph.settings import Settings


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def day(text):
    return (datetime.date.fromisoformat(text) - datetime.date(1970, 1, 1)).days


def contents(graph):
    dates = [None if np.isnan(date) else date for date in graph.dates]
    return dict(zip(graph.triples(), zip(graph.weights, dates, strict=True), strict=True))


def literals(graph):
    return {(graph.entities[entity], attribute, value) for entity, attribute, value in graph.literals}


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.tsv", "Zoë\tknows\t007\t0.5\t2024-03-25\nNA\tknows\tNA\n", "utf-8"),
        ("a.tsv", "# a comment\r\nZoë\tknows\t007\t.5\t25/03/2024\r\n\r\nNA\tknows\tNA\t\tNA\r\n", "utf-16"),
        (
            "a.csv",
            "Links;;;;\n\nHead;Relation;Tail;Weight;Date\nZoë;knows;007;0,5;25.03.2024\nNA;knows;NA;;\n",
            "cp1252",
        ),
        (
            "a.CSV",
            ',date,object,subject,predicate,weight\n0,"Mar 25, 2024",007,Zoë,knows,0.5\n1,,NA,NA,knows,\n',
            "utf-8-sig",
        ),
        (
            "a.txt",
            "Zoë,knows,007,0.25,2024-03-25\nZoë,knows,007,0.5,2020-01-01\nNA,knows,NA\nNA,knows,NA",
            "utf-8",
        ),
    ],
)
def test_triples_as_people_save_them(write, name, text, encoding):
    expected = {("Zoë", "knows", "007"): (0.5, day("2024-03-25")), ("NA", "knows", "NA"): (1, None)}
    assert contents(jtc.graph.read(write(name, text, encoding))) == expected


@pytest.mark.parametrize("seed", range(10))
def test_any_names_survive_a_file(tmp_path, seed):
    draw = np.random.default_rng(seed)
    names = ["".join(["x", *draw.choice(list("ab ,;\"'#=é中"), 4), "y"]) for _ in range(8)]
    triples = {tuple(map(str, draw.choice(names, 3))) for _ in range(12)}
    with (tmp_path / "a.tsv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter="\t").writerows(sorted(triples))
    assert set(jtc.graph.read(tmp_path / "a.tsv").triples()) == triples


def test_a_fourth_cell_may_be_the_date(write):
    assert contents(jtc.graph.read(write("a.tsv", "a\tr\tb\t2024-03-01\n"))) == {
        ("a", "r", "b"): (1, day("2024-03-01"))
    }


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", "a\tr\tb\n\nc\tr\n", "line 3: expected subject, relation, object"),
        ("a.tsv", "a\tr\tb\nc\t\td\n", "line 2: expected"),
        ("a.tsv", "a\tr\tb\nc\tr\td\t1\t2020-01-01\tx\ne\tr\tf\n", "line 2: expected"),
        ("a.tsv", "a\tr\tb\nc\tr\td\theavy\n", "line 2: The weight 'heavy'"),
        ("a.tsv", "a\tr\tb\t-1\n", "line 1: The weight must be"),
        ("a.tsv", "a\tr\tb\t1\tMay\n", "line 1: 'May' is not a date"),
        ("a.tsv", "a\tr\tb\t1\t01/02/2024\n", "line 1: .* day or its month first"),
        ("a.tsv", 'a\tr\tb\n"c\tr\td\ne\tr\tf\n', "line 2: .*quotation mark"),
        ("a.csv", "subject,relation,object\n", "is empty"),
        ("a.tsv", "", "is empty"),
        ("a.ttl", "<a> <name> 'A' .", "is empty"),
        ("a.ttl", "<a> <r> <b> .\n<a> <r> .\n", "line 2"),
        ("a.nt", "<http://x/a> <http://x/r> <http://x/b> .\n\nnonsense\n", "line 3"),
        ("a.rdf", "<rdf/>", "give CSV"),
    ],
)
def test_bad_files_are_named(write, name, text, message):
    with pytest.raises(InputError, match=message):
        jtc.graph.read(write(name, text))


def test_a_column_with_no_role_is_passed_over_and_pointed_out(write):
    with pytest.warns(UserWarning, match="passing over the column (note|id)"):
        graph = jtc.graph.read(write("a.csv", "id,subject,relation,object,note\n7,a,r,b,checked\n"))
    assert contents(graph) == {("a", "r", "b"): (1, None)}


def test_files_of_literals_and_types(write):
    graph = jtc.graph.read(
        write("a.tsv", "a\tr\tb\n"),
        literals=write("l.tsv", "a\tarea\t1.5\nc\tarea\t20\na\tzip\t007\n"),
        types=write("t.csv", "entity,type\na,land\nc,land\nabsent,sea\n"),
    )
    assert literals(graph) == {("a", "area", 1.5), ("c", "area", 20), ("a", "zip", "007")}
    assert graph.types == {"land": [0, 2]}


TABLE = """id,firm,code,amount,date,about
c1,Acme,01,"$1,200.50",2024-01-05,repairs to the roof of the old town hall
c1,NA,02,NA,NA,
c2,Acme,,300 CAD,2024-02-06,new pumps and valves for the water works
"""


def test_a_tables_columns_become_relations_and_literals(write, tmp_path):
    graph = jtc.graph.read(write("a.csv", TABLE))
    assert contents(graph) == {
        ("c1", "firm", "Acme"): (1, day("2024-01-05")),
        ("c1", "firm", "NA"): (1, None),
        ("c2", "firm", "Acme"): (1, day("2024-02-06")),
        ("c1", "code", "01"): (1, day("2024-01-05")),
        ("c1", "code", "02"): (1, None),
    }
    assert {literal for literal in literals(graph) if literal[1] != "about"} == {
        ("c1", "amount", 1200.5),
        ("c2", "amount", 300),
    }
    assert [graph.entities[entity] for entity in graph.types["firm"]] == ["Acme", "NA"]
    duckdb.read_csv(str(tmp_path / "a.csv"), all_varchar=True).write_parquet(str(tmp_path / "a.parquet"))
    assert contents(jtc.graph.read(tmp_path / "a.parquet")) == contents(graph)

    kinds = {"AMOUNT": "weight", "code": "ignore", "about": "ignore", "date": "ignore"}
    turned = jtc.graph.read(tmp_path / "a.csv", subject="Firm", columns=kinds)
    assert contents(turned) == {
        ("Acme", "id", "c1"): (1200.5, None),
        ("NA", "id", "c1"): (1, None),
        ("Acme", "id", "c2"): (300, None),
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subject": "fim"}, "no column 'fim'"),
        ({"subject": "code"}, "row 4: code is blank"),
        ({"columns": {"firm": "links"}}, "Did you mean link"),
        ({"columns": {"firm": "weight"}}, "row 2, firm: The weight must be"),
        ({"columns": {"firm": "date"}}, "row 2, firm: 'Acme' is not a date"),
    ],
)
def test_bad_tables_are_named(write, options, message):
    with pytest.raises(InputError, match=message):
        jtc.graph.read(write("a.csv", TABLE), **options)


def test_a_point_among_semicolons_is_settled_by_other_columns_or_refused(write):
    settled = write("a.csv", "id;firm;share;amount\nc1;A;0,5;950\nc2;B;0,25;1.500\n")
    assert ("c2", "amount", 1500) in literals(jtc.graph.read(settled, subject="id"))
    with pytest.raises(InputError, match=r"amount: '1\.500' may have a decimal point or a thousands"):
        jtc.graph.read(write("b.csv", "id;firm;amount\nc1;A;950\nc2;B;1.500\n"), subject="id")


def test_names_that_look_alike_stay_apart_with_a_warning(write):
    with pytest.warns(UserWarning, match=r"'Acme Ltd' and 'ACME LTD\.' .*--merge-names"):
        graph = jtc.graph.read(write("a.csv", "id,firm\nc1,Acme Ltd\nc2,ACME LTD.\n"), subject="id")
    assert len(graph.types["firm"]) == 2


PREFIXES = """@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""


def test_rdf_keeps_blank_nodes_apart_and_types_its_literals(write):
    text = (
        PREFIXES
        + """<http://example.org/ontology> owl:imports <http://example.org/elsewhere> .
        :Plzeň a :City ; :in _:x, [] ; rdfs:label "Plzeň"@cs ; :size 1.5, "big"^^xsd:integer ;
            :since "1295-01-01"^^xsd:date ; :zip "301" ."""
    )
    paths = write("a.ttl", text), write("b.nt", "_:x <http://example.org/in> _:x .\n")
    graph = jtc.graph.read(*paths)
    assert sorted(graph.entities) == ["_:#0", "_:x", "_:x/1", "http://example.org/Plzeň"]
    assert len(graph) == 3
    assert {value for _, _, value in graph.literals} == {"Plzeň", 1.5, "big", day("1295-01-01"), "301"}
    assert graph.types == {"http://example.org/City": [graph.entities.index("Plzeň")]}


@pytest.mark.parametrize(
    ("range_", "expected"),
    [
        (":Water", "lake river"),
        ("[ owl:unionOf (:Lake :City) ]", "lake city"),
        ("[ owl:intersectionOf (:Water [ owl:complementOf :Lake ]) ]", "river"),
        (":Place, :Water", "lake river"),
        (":Circular", "lake"),
        ("owl:Thing", "lake river city"),
    ],
)
def test_rdf_ranges_follow_the_classes(write, range_, expected):
    text = f"""{PREFIXES} :near rdfs:range {range_} . :a :near :b .
        :Lake rdfs:subClassOf :Water, :Circular . :River rdfs:subClassOf :Water .
        :Place owl:unionOf (:Water :City) .
        :Circular rdfs:subClassOf :Circular .
        :lake a :Lake ; :by :river . :river a :River ; :by :city . :city a :City . :b a :Other ."""
    graph = jtc.graph.read(write("a.ttl", text))
    allowed = Constraints(graph, Settings()).allowed(graph.relations.index("near"), OBJECT)
    assert len(graph.entities) == 5
    assert set(np.flatnonzero(allowed)) == {graph.entities.index(name) for name in ["b", *expected.split()]}


def test_rdf_without_its_extra_says_what_to_install(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyoxigraph", None)
    monkeypatch.delitem(sys.modules, "jtc.graph.readers.rdf", raising=False)
    monkeypatch.delattr(jtc.graph.readers, "rdf", raising=False)
    with pytest.raises(InputError, match=r"jtc\[rdf\]"):
        jtc.graph.read(write("a.ttl", "<a> <r> <b> ."))


def test_the_public_graphs_have_their_published_sizes(data_dir):
    mondial = jtc.graph.read(*sorted(data_dir.glob("graphs/mondial_europe/*.ttl")))
    assert (len(mondial.literals), len(mondial.types)) == (27_557, 26)
    assert sum(name.startswith("_:") for name in mondial.entities) == 9_600
    awards = jtc.graph.read(data_dir / "graphs/toronto_awards/awards.csv")
    # Two of the 542 published names of suppliers differ only in the spaces around them.
    assert [len(awards.types[name]) for name in ("contract", "supplier", "division")] == [537, 541, 46]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Graph.from_triples([]), "is empty"),
        (lambda: Graph.from_triples([("a", "r", "b"), ("a", "r")]), "Triple 2"),
        (lambda: Graph.from_triples([("a", "r", 5)]), "must be text"),
        (lambda: Graph.from_triples([("a", "r", "b")], ranges={"r": ["firm"]}), "Unknown type 'firm'"),
        (lambda: Graph.from_arrays("ab", "r", [[0, 0, 2]]), "outside"),
        (lambda: Graph.from_arrays("aa", "r", [[0, 0, 1]]), "distinct"),
        (lambda: Graph.from_arrays("ab", "r", [[0, 0, 1]], weights=[np.nan]), "Weights must be"),
    ],
)
def test_bad_graphs_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("source,target,weight\nAnn,Bo,2\nBo,Cy,1\n", {"Ann link Bo": 2, "Bo link Cy": 1}),
        ("Friends;;\nWeight;To;From\n0,5;Bo;Ann\n", {"Ann link Bo": 0.5}),
        ("Node 1\tNode 2\nAnn\tBo\n", {"Ann link Bo": 1}),
        ("source,weight,target\nAnn,3,Bo\n", {"Ann link Bo": 3}),
        ("source,interaction,target\nAnn,knows,Bo\n", {"Ann knows Bo": 1}),
        ("Entity_1,Relation,Entity_2\nAnn,knows,Bo\n", {"Ann knows Bo": 1}),
        ("node1,knows,node2\nnode2,likes,node3\n", {"node1 knows node2": 1, "node2 likes node3": 1}),
        ("s,knows,t\nt,knows,u\n", {"s knows t": 1, "t knows u": 1}),
        ("1,0,2\n2,0,3\n3,1,1\n", {"1 0 2": 1, "2 0 3": 1, "3 1 1": 1}),
    ],
)
def test_a_header_says_what_the_columns_are(write, text, expected):
    found = contents(jtc.graph.read(write("a.csv", text)))
    assert {" ".join(triple): weight for triple, (weight, _) in found.items()} == expected


def test_a_class_that_is_an_entity_keeps_all_but_its_schema(write):
    text = """:Eagle a owl:Class, :Species ; rdfs:subClassOf :Bird ; :eats :Mouse ; rdfs:label "eagle" .
        :Bird a owl:Class ; :definition "bird" . :about a owl:Ontology ; :by :someone ."""
    graph = jtc.graph.read(write("a.ttl", PREFIXES + text))
    assert (len(graph), len(graph.entities)) == (1, 2)
    assert [value for _, _, value in graph.literals] == ["eagle"]
    assert graph.types == {"http://example.org/Species": [graph.entities.index("Eagle")]}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ('"2020-03-15Z"^^xsd:date', [day("2020-03-15")]),
        ('"2020-03-15-01:30"^^xsd:date', [day("2020-03-15") + 1.5 / 24]),
        ('"2020-03-15T24:00:00"^^xsd:dateTime', [day("2020-03-16")]),
        ('"2020-03-15T12:00:00+06:00"^^xsd:dateTimeStamp', [day("2020-03-15") + 0.25]),
        ('"2020-03Z"^^xsd:gYearMonth', [day("2020-03-01")]),
        # The calendar repeats after 400 years, or 146,097 days.
        ('"-0044-03-15"^^xsd:date', [day("0356-03-15") - 146_097]),
        ('"10020-03-15"^^xsd:date', [day("9620-03-15") + 146_097]),
        ('"2020+02:00"^^xsd:gYear, "-0044"^^xsd:gYear', [2020, -44]),
        ('"2020"^^xsd:gYear, "2019-05-01"^^xsd:date', [day("2020-01-01"), day("2019-05-01")]),
        ('"2020-02-30"^^xsd:date', ["2020-02-30"]),
    ],
)
def test_every_rdf_date_is_ordered(write, values, expected):
    graph = jtc.graph.read(write("a.ttl", f"{PREFIXES} :a :r :b ; :when {values} ."))
    assert [value for _, _, value in graph.literals] == expected


def test_a_subproperty_inherits_its_range_and_implied_links_are_pointed_out(write):
    text = """:won rdfs:subPropertyOf :bid . :bid rdfs:subPropertyOf :met, :won . :met rdfs:range :Firm .
        :near a owl:SymmetricProperty . :acme a :Firm ; :near :hall . :roads :won :acme ."""
    with pytest.warns(UserWarning, match=r"won \(subPropertyOf\).*near \(SymmetricProperty\)"):
        graph = jtc.graph.read(write("a.ttl", PREFIXES + text))
    assert graph.ranges == {"http://example.org/won": ["http://example.org/Firm"]}


def test_a_table_whose_last_column_is_blank_is_told_the_way_in(write):
    path = write("table.csv", "id,buyer,supplier,amount,date,note\n" + "C1,North,Acme,5,2024-01-15,\n" * 3)
    with pytest.raises(InputError, match="name its subject column"):
        jtc.graph.read(path)
    assert ("C1", "supplier", "Acme") in jtc.graph.read(path, subject="id").triples()
