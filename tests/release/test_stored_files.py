"""Files that earlier code wrote give the answers that it gave. write_fixtures.py made them."""

import json
import shutil

import numpy as np
import pytest

import jtc
from jtc.cli import main

from . import jobs
from .jobs import FIXTURES

ANSWERS = json.loads((FIXTURES / "answers.json").read_text())


def assert_same(answers, name):
    assert answers["exact"] == ANSWERS[name]["exact"]
    for question, numbers in ANSWERS[name]["numbers"].items():
        assert answers["numbers"][question] == pytest.approx(numbers, abs=1e-4, nan_ok=True), question


@pytest.mark.parametrize("name", [name for name in ANSWERS if name.startswith("completion")])
def test_a_completion_answers_alike_in_every_format_and_when_saved_again(name, tmp_path):
    jtc.load(min(FIXTURES.glob(f"{name}_format_*.jtc")), models=[jobs.Squashed]).save(tmp_path / "again.jtc")
    for path in [*FIXTURES.glob(f"{name}_format_*.jtc"), tmp_path / "again.jtc"]:
        assert_same(jobs.completion_answers(jtc.load(path, models=[jobs.Squashed])), name)


@pytest.mark.parametrize(
    ("file", "load", "ask"),
    [
        ("tensor_format_1.npz", jtc.datasets.load, jobs.tensor_answers),
        ("cardinality_format_1.npz", jtc.cardinality.load, jobs.cardinality_answers),
        (
            "matcher_gradient_format_1.jtc",
            lambda path: jtc.graph.load(path, jobs.RULES),
            jobs.matcher_answers,
        ),
        ("matcher_chosen_format_2.jtc", jtc.graph.load, jobs.chosen_matcher_answers),
    ],
    ids=["tensor", "cardinality", "matcher", "chosen matcher"],
)
def test_another_kind_answers_alike_and_when_saved_again(file, load, ask, tmp_path):
    load(FIXTURES / file).save(tmp_path / file)
    for folder in (FIXTURES, tmp_path):
        assert_same(ask(load(folder / file)), file.partition("_format")[0])


def entries(value, place=()):
    """Every path of keys in JSON."""
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return {place}.union(*(entries(inner, (*place, key)) for key, inner in items))


@pytest.mark.parametrize(
    ("file", "load"),
    [
        *((f"completion_{name}_format_3.jtc", jtc.load) for name in ("censored", "ensemble", "finetuned")),
        *((f"cardinality_{name}_format_3.npz", jtc.cardinality.load) for name in ("grid", "log")),
        ("matcher_chosen_format_2.jtc", jtc.graph.load),
    ],
)
def test_what_is_written_changes_only_with_the_number_of_its_format(file, load, tmp_path):
    load(FIXTURES / file).save(tmp_path / file)
    old, new = (json.loads(np.load(folder / file)["about"].tobytes()) for folder in (FIXTURES, tmp_path))
    assert entries(old) ^ entries(new) <= {("checksum",)}, "Add a migration, and a fixture of its format."


def test_a_completion_keeps_its_direction_and_its_unclipped_values():
    result = jtc.load(FIXTURES / "completion_minimised_format_3.jtc")
    assert result.top(1)[0][1] == result.values.min() < result.observed.value.min()


def test_a_matcher_fitted_by_als_answers_alike():
    matcher = jtc.graph.load(FIXTURES / "matcher_format_1.jtc")
    assert [name for name, _ in matcher.top("c0", "won_by")] == ["Dvořák", "Pumps"]
    assert matcher.fold_in("new", literals={"about": "pumping"}).top("new", "won_by")[0][0] == "Pumps"


@pytest.mark.parametrize("name", jobs.JOURNALS)
def test_a_half_finished_journal_resumes(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for data in jobs.SWEEP_DATA:
        shutil.copy(FIXTURES / data, tmp_path)
    journal = jobs.journal_in(tmp_path, name)
    shutil.copy(FIXTURES / f"journal_{name}_format_1.jsonl", journal)
    kept = journal.read_text().splitlines()[1:]

    expected = ANSWERS[f"journal_{name}"]
    assert jobs.JOURNALS[name](journal) == pytest.approx(expected["results"], abs=2e-3)
    assert journal.read_text().splitlines()[1 : 1 + len(kept)] == kept
    assert jobs.finished_records(journal) == expected["finished"], "finished work was done again"


def test_a_search_of_ranges_and_named_outcomes_resumes(tmp_path):
    journal = shutil.copy(FIXTURES / "search_format_2.jsonl", tmp_path)
    space = [{"rate": jtc.Float(1e-4, 1, log=True), "depth": jtc.Int(1, 9)}, {"rate": [0]}]
    with jtc.Search(space, objectives={"score": "max"}, cost="hours", journal=journal) as search:
        assert search.front == [({"rate": 0.0123, "depth": 4}, {"score": 0.9, "hours": 2.5})]
        assert [(trial.state, trial.values) for trial in search.store.results()[1:]] == [
            ("failed", {"hours": 1})
        ]
        assert search.ask() == [{"rate": 0.5, "depth": 9}]


def test_a_search_with_steps_keeps_its_curves_and_its_queue(tmp_path):
    journal = shutil.copy(FIXTURES / "search_format_3.jsonl", tmp_path)
    with jtc.Search({"x": [1, 2, 3]}, steps=4, journal=journal) as search:
        assert [trial.curve for trial in search.store.results()] == [{1: 0.25, 2: 0.5, 3: 0.75, 4: 1.0}]
        assert search.ask() == [{"x": 3}]


def test_a_first_design_keeps_its_space(tmp_path):
    shutil.copy(FIXTURES / "plate_format_1.design.json", tmp_path / "plate.design.json")
    (tmp_path / "plate.csv").write_text("a,b,yield\n2,x,10\n1,y,20\n")
    table = jtc.tables.read(tmp_path / "plate.csv")
    assert (table.grid.shape, table.target, table.maximize) == ((3, 2), "yield", True)


def test_a_search_keeps_its_failures_and_offers_its_unfinished_cell_first(tmp_path):
    journal = shutil.copy(FIXTURES / "search_format_1.jsonl", tmp_path)
    with jtc.Search({"depth": [2, 4, None], "rate": [0.01, 0.1]}, journal=journal) as search:
        assert (
            str(search.results) == "[({'depth': None, 'rate': 0.1}, 0.9), ({'depth': 2, 'rate': 0.01}, nan)]"
        )
        assert search.ask() == [{"depth": 4, "rate": 0.1}]


@pytest.mark.parametrize("version", [1, 2])
def test_a_study_keeps_its_space_target_and_trials(version, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")  # The commands set it, and this puts it back.
    shutil.copy(FIXTURES / f"study_format_{version}.db", tmp_path / "study.db")
    main(["ask", str(tmp_path)])
    assert json.loads(capsys.readouterr().out) == {"trial": 3, "params": {"kind": [8, 4], "n": 7}}
    main(["tell", str(tmp_path), "--trial=2", "loss=0.1", "size=9"])
    assert (tmp_path / "trials.csv").read_text().splitlines() == [
        "trial,state,kind,rate,n,loss,size,note",
        "0,done,a,0.25,,0.5,3.0,",
        '1,failed,"[8, 4]",,2,,,The value was nan.',
        "2,done,a,0.5,,0.1,9.0,",
        '3,running,"[8, 4]",,7,,,',
    ]
    main(["status", str(tmp_path), "--brief"])
    printed = capsys.readouterr().out
    assert "the lowest loss, with size at most 8" in printed and "0.25" in printed and "0.1 " not in printed


def test_a_journal_resumes_where_its_levels_are_rounded_otherwise(tmp_path):
    with jtc.Search({"rate": [0.1, 0.31622776601683794]}, journal=tmp_path / "j") as search:
        search.tell({"rate": 0.1}, 1)
    with jtc.Search({"rate": [0.1, 0.316227766016838]}, journal=tmp_path / "j") as search:
        assert search.results == [({"rate": 0.1}, 1)]
    with pytest.raises(jtc.InputError, match="differs in: grid"):
        jtc.Search({"rate": [0.1, 0.3162277661]}, journal=tmp_path / "j")
