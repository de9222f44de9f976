"""What `jtc complete` shows in a browser, beside what Python says of the same runs."""

import csv
import itertools
import re

import numpy as np
import pytest

import jtc
from jtc.cli import main
from jtc.report.page.plotting import brief
from jtc.report.summary import Summary


@pytest.fixture
def report(tmp_path, open_page, monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")  # The commands set it, and this puts it back.

    def opened(source, *flags):
        if isinstance(source, list):
            with (tmp_path / "runs.csv").open("w", newline="") as file:
                csv.writer(file).writerows(source)
            source = tmp_path / "runs.csv"
        main(["complete", str(source), f"--out={tmp_path}", *flags])
        return open_page(tmp_path / "report.html"), jtc.load(tmp_path / "completion.jtc")

    return opened


def numbers(text):
    return [*map(float, re.findall(r"-?\d+\.?\d*(?:e-?\d+)?", text))]


def saved(page, selector):
    with page.expect_download() as download:
        page.locator(selector).first.click()
    return download.value.path().read_bytes()


def test_a_screen_names_its_runs_doubts_a_slip_and_shows_its_failures(report):
    rows = [["Run name", "ligand", "hours", "heat", "grams", "status", "notes"]]
    cells = np.random.default_rng(0).permutation([*itertools.product(range(4), range(1, 6), range(3))])[:44]
    for n, (ligand, hours, heat) in enumerate(cells.tolist()):
        grams = round(2 + ligand / 2 + hours / 5 + heat / 3, 2)
        rows.append([f"KB-{n}x", ["=A1", "b", "c", "d"][ligand], hours, 40 + 20 * heat, grams, "done", ""])
    rows[20][4] *= 10
    rows[30][4:] = ["", "failed", "vial burst"]
    flags = "--target=grams:max", "--axes=ligand,hours,heat", "--skip=2,3,4,5,6,7,8,9", "--keep=21"
    page, completion = report(rows, *flags)

    best = max((row for row in rows[9:] if row[4] and row is not rows[20]), key=lambda row: row[4])
    card = page.inner_text("#best-measured")
    assert float(page.inner_text("#best-measured .big")) == best[4]
    assert f"Row {rows.index(best) + 1} ({best[0]})" in card and "Row 21 (KB-19x) is doubtful" in card
    low, high = (numbers(page.inner_text("#trust .big")) * 2)[:2]
    assert low <= float(page.inner_text("#recommended .big")) <= high < 5.4
    assert numbers(page.inner_text("#trust"))[-2] == pytest.approx(completion.trust().error, rel=0.05)
    first_screen = page.inner_text("header") + page.inner_text(".answers")
    assert not re.search(r"(?i)\b(cells?|ax[ie]s|first-order|cross-validated)\b|row 21, it", first_screen)
    assert page.inner_text("#failures td:last-child") == "vial burst"
    assert "row 2, 3, 4, 5, 6, 7, 8, 9." in page.inner_text(".dropped")
    assert "--axes=" in page.inner_text("#reading")

    shown = {row[0]: numbers(row[2])[0] / 100 for row in cells_of(page, ".shares tr")}
    assert {name: shown[name] for name in completion.grid.names} == pytest.approx(
        completion.importance(), abs=6e-4
    )
    chart = page.locator("#effects figure", has_text="hours").first.locator(".chart")
    means = chart.evaluate("(chart) => chart.data[1].y")
    assert np.diff(means) == pytest.approx(np.diff(completion.main_effects()["hours"]))

    page.select_option("#across", label="hours")
    page.select_option("#up", label="heat")
    scales = set()
    for ligand in ("b", "d"):
        page.locator("#setting select").first.select_option(label=ligand)
        heat, *marks = page.evaluate("document.getElementById('map').data")
        scales.add((heat["zmin"], heat["zmax"]))
        assert [len(mark["x"]) for mark in marks if mark["name"] == "failed"] == [1]
    assert len(scales) == 1 and heat["zmax"] < 6

    for text, wanted in [("hours = 2", lambda row: row[2] == 2), ("60 B", lambda row: row[3] == 60)]:
        page.fill("#filter", text)
        assert [row[1] for row in cells_of(page, "#run-table tbody tr")] == [
            row[0] for row in rows[9:] if wanted(row)
        ]
    page.fill("#filter", "")
    table = [*csv.reader(saved(page, "#runs .save button").decode("utf-8-sig").splitlines())]
    assert len(table) == len(rows) - 8 and {row[2] for row in table[1:]} == {"'=A1", "b", "c", "d"}
    assert saved(page, "#effects figure .save button").startswith(b"\x89PNG")
    assert saved(page, "#map-card .save button:last-child").startswith(b"<svg")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("#run-table tbody tr").count() == len(rows) - 9


def test_a_recommended_setting_that_was_not_run_has_one_prediction(report):
    rows = [[a, b, 100 - (a - 3) ** 2 - (b - 3) ** 2] for a in range(7) for b in range(7) if (a, b) != (3, 3)]
    page, completion = report([["a", "b", "gain"], *rows], "--target=gain:max", "--axes=a,b")
    assert page.locator("#recommended dd").all_inner_texts() == ["3", "3"]
    assert page.inner_text("#recommended .big") == page.inner_text("#answer .big")
    ends = [end[3, 3] for end in completion.interval()]
    assert numbers(page.inner_text("#trust .big")) == pytest.approx(ends, rel=1e-3)


def cells_of(page, selector):
    return page.locator(selector).evaluate_all(
        "(rows) => rows.map((r) => [...r.cells].map((c) => c.textContent))"
    )


def test_a_matrix_marks_single_runs_and_not_its_rows(report):
    rows = [[2**i, *(50 + 3 * i + 2 * j if (i + j) % 2 else "" for j in range(1, 8))] for i in range(1, 8)]
    rows[2][2] *= 10
    page, _ = report([["width \\ depth", *range(1, 8)], *rows], "--target=score:max", "--keep=4")
    notes = {(row[1], row[2]): row[-1][:7] for row in cells_of(page, "#run-table tbody tr") if row[-1]}
    assert notes == {("8", "2"): "outlier", ("128", "6"): "best"}


def test_a_study_keeps_its_limits_and_says_why_trials_failed(report, tmp_path):
    def train(params):
        if params == {"width": 1, "depth": 1}:
            raise MemoryError("no room")
        return {"score": params["width"] + params["depth"] / 10, "size": params["width"]}

    space = {"width": [1, 2, 3, 4], "depth": [1, 2, 3]}
    goal = {"objectives": {"score": "max"}, "limits": {"size": (None, 3)}}
    jtc.optimize(train, space, budget=12, study=tmp_path / "study", **goal)
    page, _ = report(tmp_path / "study")
    for card in ("#best-measured", "#recommended"):
        assert page.locator(f"{card} dd").all_inner_texts() == ["3", "3"]
    assert "MemoryError: no room" in page.inner_text("#failures")
    assert page.inner_text("#run-table").count("outside the limits") == 3


def test_the_map_of_contexts_shows_where_the_best_choice_fails(report):
    yields = np.add.outer([50.0, 40, 30, 45], [0, 10, 20, 30, 5])
    yields[0, 2] = 58
    rows = [[f"L{'abcd'[i]}", f"S{'vwxyz'[j]}", yields[i, j]] for i, j in np.ndindex(yields.shape)]
    page, completion = report([["ligand", "substrate", "yield"], *rows], "--target=yield", "--over=substrate")
    [(choice, mean)] = completion.top(1, over="substrate")
    assert page.locator("#recommended dd").all_inner_texts() == [choice["ligand"]] == ["La"]
    assert float(page.inner_text("#recommended .big")) == pytest.approx(mean, abs=0.5)
    heat, labels = page.locator("#contexts .chart").evaluate("(c) => [c.data[0].z, c.layout.yaxis.ticktext]")
    assert (labels[-1], heat[-1]) == ("Sx", [7, 0, 5, 15])


def test_learning_curves_show_where_runs_stopped(report):
    ends = {0.001: 12, 0.003: 12, 0.01: 12, 0.03: 12, 0.1: 4, 0.3: 3}
    rows = [[lr, step, round(lr + 1 / step, 4)] for lr, end in ends.items() for step in range(1, end + 1)]
    page, _ = report([["lr", "epoch", "loss"], *rows], "--target=loss")
    _, stopped, _, best = page.locator("#curves .chart").evaluate("(chart) => chart.data")
    assert (stopped["x"], stopped["y"]) == ([4, 3], [0.35, 0.6333])
    assert best["y"][:-1] == [row[2] for row in rows[:12]]
    assert page.locator("#unfinished tbody tr").count() == 2


def test_the_page_has_the_whole_front(make_findings, open_page):
    rows = [({"n": n}, {"gain": n, "cost": n * n}) for n in range(20)]
    page = open_page(make_findings({"n": range(20)}, rows, {"gain": True, "cost": False}, "naive"))
    assert page.locator("#front tbody tr").count() == 20


def test_noise_is_not_taken_for_the_effect_of_an_axis(make_findings):
    """Predictions have no noise, so their shares would be near 100% where the true one is a half."""
    random = np.random.default_rng(0)
    truth = np.linspace(-1.5, 1.5, 6)[:, None, None] + random.normal(size=(6, 12, 12))
    axes = dict(zip("abc", map(range, truth.shape), strict=True))
    cells = random.permutation([*np.ndindex(truth.shape)])[:120].tolist()
    rows = [(dict(zip("abc", cell, strict=True)), {"y": truth[tuple(cell)]}) for cell in cells]
    [effects] = Summary(make_findings(axes, rows, {"y": True})).effects
    estimate, low, high = effects.axes[0].share
    assert low < truth.mean(axis=(1, 2)).var() / truth.var() < high and low < estimate < high < 0.75


def test_long_labels_keep_what_tells_them_apart():
    assert brief(["dry toluene over sieves", "dry dioxane over sieves", ""]) == [
        "…toluene…",
        "…dioxane…",
        "(unused)",
    ]
    assert brief(["a b", "a c"]) == ["a b", "a c"]
