"""Totals, headers and ids in graph files: what is read as meant, and what is asked."""

import shlex
from pathlib import Path

import numpy as np
import pytest

import jtc.graph
from jtc import InputError
from jtc.cli import main
from jtc.doubts import Doubts
from jtc.experiments.graph_sweep import GraphSweep


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


AWARDS = "".join(f"C{n},{['North', 'South'][n % 2]},{1001 + n % 3},{100 + n}\n" for n in range(9))


def test_a_row_of_totals_is_no_entity():
    text = "contract,buyer,supplier,amount\n" + AWARDS + "Total,,,936\n"
    assert "Total" not in read(text, subject="contract", columns={"supplier": "link"}).entities


def test_a_column_of_numeric_ids_is_a_relation():
    assert "supplier_id" in read("contract,buyer,supplier_id,amount\n" + AWARDS, subject="contract").relations


def test_an_id_written_as_2_and_as_2_point_0_is_one_entity():
    assert len(read("source,target\n1,2.0\n2,3.0\n3,1.0\n").entities) == 3


def test_a_header_repeated_in_another_letter_case_is_no_link():
    found = read("subject,relation,object\na,knows,b\nSubject,Relation,Object\nc,knows,a\n")
    assert sorted(found.entities) == ["a", "b", "c"]


def test_a_header_in_other_words_is_no_link():
    body = "\nd1,binds,p1\nd2,inhibits,p1\nd1,binds,p2\nd3,activates,p2\n"
    assert len(read("head_id,relation_id,tail_id" + body)) == 4
    assert len(answered("drug,interaction,protein" + body, "header")) == 4


def read(text, **options):
    Path("a.csv").write_text(text, encoding="utf-8")
    return jtc.graph.read("a.csv", **options)


def answered(text, question, **options):
    """The graph under the proposed answers. Each other answer must be taken too."""
    with pytest.raises(Doubts, match=question) as asked:
        read(text, **options)
    for other in list(asked.value.doubts[-1].answers.values())[1:]:
        read(text, **options | other)
    [(_, answers)] = asked.value.proposals()
    return read(text, **options | answers)


def links(found):
    return {" ".join(triple): weight for triple, weight in zip(found.triples(), found.weights, strict=True)}


HEADER = "contract,buyer,supplier_id,amount\n"


@pytest.mark.parametrize(
    "line", ["Total,,,936", "GRAND TOTAL:,,,$936.00", ",,Sum,936", "Total,,3,9.36E+02", HEADER.upper()]
)
def test_a_certain_total_or_a_repeated_header_leaves_a_table_as_it_is(line):
    clean, found = (read(HEADER + AWARDS + end, subject="contract") for end in ("", line))
    assert (links(found), found.literals) == (links(clean), clean.literals)
    assert "C0 supplier_id 1001" in links(found)


@pytest.mark.parametrize("line", ["Total,,,900", "Subtotal,North,,520", "Yhteensä,,,936", "Average,,,104"])
def test_a_likely_total_is_asked_about(line):
    found = answered(HEADER + AWARDS + line, "line 11", subject="contract")
    assert len(found.entities) == 14


@pytest.mark.parametrize("line", ["Total,North,1001,5", "C9,Total,1001,5", "C9,,,5"])
def test_a_firm_called_total_and_a_row_with_gaps_are_data(line):
    assert len(read(HEADER + AWARDS + line, subject="contract").literals) == 10


@pytest.mark.parametrize("line", ["Total,,3", "SOURCE,Target,weight"])
def test_a_total_or_a_repeated_header_is_no_edge(line):
    found = read(f"source,target,weight\nTotal,Bo,2\n{line}\nBo,Cy,1\n")
    assert links(found) == {"Total link Bo": 2, "Bo link Cy": 1}


def test_a_second_header_in_another_order_is_refused():
    with pytest.raises(InputError, match="line 3: a second header"):
        read("source,target\na,b\ntarget,source\nc,d\n")


EDGES, KNOWS = {"Ann link Bo": 2, "Bo link Cy": 1}, {"Ann knows Bo": 1, "Bo knows Cy": 1}


@pytest.mark.parametrize(
    ("text", "question", "expected"),
    [
        ("who,how,whom\nAnn,knows,Bo\nWho,How,Whom\nBo,knows,Cy\n", "line 1 .* header", KNOWS),
        ("People\nkdo,co,koho\nAnn,knows,Bo\nBo,knows,Cy\n", "line 2 .* header", KNOWS),
        ("0,1,2\nAnn,knows,Bo\nBo,knows,Cy\n", "header", KNOWS),
        ("left,relation,right\nAnn,turns,left\n", "header", {"Ann turns left": 1}),
        ("s,p,o\nAnn,knows,Bo\nhead,relation,tail\nBo,knows,Cy\n", "line 3", KNOWS),
        ("Ann,Bo,knows\nBo,Cy,knows\n", "edge list", KNOWS),
        ("source,target,label\nAnn,Bo,knows\nBo,Cy,knows\n", "label.* relation", KNOWS),
        ("Ann,Bo,2\nBo,Cy,1\n", "edge list", EDGES),
        ("1,2,0.5\n2,3,0.25\n", "edge list", {"1 link 2": 0.5, "2 link 3": 0.25}),
        ("Ann,Bo,2024-01-05\nBo,Cy,2024-01-06\n", "object and date", dict.fromkeys(EDGES, 1)),
        ("user,film,stars\nAnn,Bo,2\nBo,Cy,1\n", "(?s)header.*edge list", EDGES),
        ("source,target,wieght\nAnn,Bo,2\nBo,Cy,1\n", "wieght", EDGES),
        ("source,target,weight\nAnn,Bo,2\nBo,Cy,1\nTotal,all,3\n", "line 4", EDGES),
    ],
)
def test_lines_and_columns_in_doubt_are_asked_about_once(text, question, expected):
    assert links(answered(text, question)) == expected


def test_a_header_or_a_total_among_literals_is_asked_about():
    Path("l.csv").write_text("id,key,val\na,size,1\nb,size,2\nTotal,size,3\n")
    found = answered("a,r,b\n", "(?s)line 1.*line 4", literals="l.csv")
    assert found.literals == ((0, "size", 1), (1, "size", 2))


@pytest.mark.parametrize("line", ["ACME,firm", "Acme,Firm."])
def test_another_spelling_in_a_file_of_types_is_asked_about(line):
    Path("t.csv").write_text(f"entity,type\nBolt,firm\n{line}\n")
    found = answered("C1,by,Acme\nC2,by,Bolt\n", "looks like 'Acme, firm'", types="t.csv")
    assert found.types == {"firm": [1, 3]}


@pytest.mark.parametrize("heading", ["supplierId", "Supplier ID", "id_supplier", "ZIP"])
def test_a_heading_that_names_ids_makes_a_relation(heading):
    found = read(f"contract,{heading}\nC1,7.0\nC2,NaN\nC3,7\n", subject="contract")
    assert set(links(found)) == {f"C1 {heading} 7", f"C3 {heading} 7"}


@pytest.mark.parametrize("ids", ["supplier", "account", "candidate", "cost_centre"])
@pytest.mark.parametrize("quantity", ["netAmount", "Value (EUR)", "n_bids"])
def test_whole_numbers_that_may_be_ids_are_asked_about(ids, quantity):
    text = f"contract,buyer,{ids},{quantity}\nC1,North,7,5\nC2,North,7,5\n"
    assert list(answered(text, f"numbers in {ids}", subject="contract").relations) == ["buyer", ids]


def test_equal_ids_of_two_columns_are_not_taken_for_one_thing():
    found = answered("user_id,film_id\n1,2\n2,1.0\n", "numbers in film_id", subject="user_id")
    assert set(links(found)) == {"1 film_id film_id:2", "2 film_id film_id:1"}


@pytest.mark.parametrize("seed", range(5))
def test_the_spelling_of_whole_numbers_changes_no_graph(seed):
    draw = np.random.default_rng(seed)
    pairs = draw.integers(0, 12, (30, 2))
    forms = draw.choice(["{:d}", "{:.1f}", "{:.2f}", "{:f}", "{:e}", "{:E}"], pairs.shape)
    rows = [",".join(map(str.format, form, pair)) for form, pair in zip(forms, pairs.tolist(), strict=True)]
    Path("t.csv").write_text("".join(f"{number}.0,node\n" for number in range(12)))
    found = read("\n".join(["source,target", *rows]), types="t.csv")
    assert {(float(s), float(o)) for s, _, o in found.triples()} == set(map(tuple, pairs))
    assert len(found.entities) == len(found.types["node"]) == len(np.unique(pairs))
    assert all(float(found.entities.full(str(number))) == number for number in pairs.flat)


def test_codes_and_versions_stay_apart():
    assert len(read("source,target\n7,007\n1.1,1.10\n2,2.000\n").entities) == 6


@pytest.mark.parametrize("read_as", [["a.csv=skip"], "a.csv:1=skip", ["b.csv:1=skip"], ["a.csv:9=weight"]])
def test_a_bad_answer_is_refused(read_as):
    with pytest.raises(InputError, match=r"[ab]\.csv"):
        read("a,r,b\n", read_as=read_as)


def test_the_command_to_paste_settles_every_file(capsys):
    def pasted(*arguments):
        with pytest.raises(SystemExit, match="run:") as asked:
            main(["match", *arguments])
        main(shlex.split(str(asked.value).splitlines()[-1])[1:])

    for name in ("my, links.csv", "known.csv"):
        Path(name).write_text("user,film,stars\nAnn,Up,5\nBo,Jaws,5\nBo,Heat,4\n")
    Path("test.csv").write_text("user,film,stars\nAnn,Jaws,5\nAnn,Heat,5\n")
    pasted("fit", "my, links.csv", "--solver=als", "--out=m.jtc")
    assert list(jtc.graph.load("m.jtc").graph.relations) == ["link"]
    pasted("evaluate", "m.jtc", "test.csv", "--known=known.csv")
    assert "mrr" in capsys.readouterr().out


def test_a_sweep_takes_its_answers_in_its_config():
    Path("a.csv").write_text("who,how,whom\nAnn,knows,Bo\nBo,knows,Cy\n")
    config = {"graph": "a.csv", "test": "a.csv", "model": {"solver": "als"}}
    with pytest.raises(InputError, match=r"read to \{'read_as': \['a.csv:1=skip'\]\}"):
        GraphSweep(config)
    assert len(GraphSweep(config | {"read": {"read_as": ["a.csv:1=skip"]}}).folds[0].to_fit()) == 2
