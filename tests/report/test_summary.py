import csv
import dataclasses
import io
import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest

import jtc
from jtc.completion import surfaces
from jtc.grid.grid import all_cells
from jtc.report.page import held
from jtc.report.summary import Summary


def rows_of(summary):
    return list(csv.reader(io.StringIO(summary.completed_csv())))


def test_the_csv_has_every_cell_as_the_completion_gives_it_and_no_formula(sweep):
    header, *rows = rows_of(Summary(sweep))
    completion = sweep.outcomes[0].completion
    assert header == [*sweep.grid.names, "value", "low", "high", "observed"]
    spelt = [
        ["'=SUM(A1)" if level == "=SUM(A1)" else str(level) for level in own]
        for own in sweep.grid.axes.values()
    ]
    assert [tuple(row[:3]) for row in rows] == list(itertools.product(*spelt))
    expected = np.reshape([completion.values, *completion.interval(0.9)], (3, -1)).T
    np.testing.assert_allclose(np.array([row[3:6] for row in rows], float), expected)
    assert sum(row[6] == "True" for row in rows) == 60


def test_the_csv_keeps_its_columns_apart(make_findings):
    rows = [({"value": n, "=low": n % 2}, {"a": n, "low": -n}) for n in range(4)]
    findings = make_findings({"value": range(4), "=low": [0, 1]}, rows, {"a": True, "low": True}, "naive")
    header, first, *_ = rows_of(Summary(findings))
    assert header[:6] == ["value_axis", "'=low", "value", "low", "high", "observed"]
    assert header[6:] == ["low_target", "low_low_target", "low_high_target"]
    assert len(first) == len(header)


def test_the_best_measured_averages_replicates_and_the_outlier_is_named_by_row(sweep):
    summary = Summary(sweep)
    best = min((run for run in sweep.runs if run.values), key=lambda run: run.values["loss"])
    *levels, value, rows = summary.best_measured().rows[0]
    assert (tuple(levels), rows) == (tuple(best.params.values()), f"{best.number}, 62")
    assert float(value) == pytest.approx(best.values["loss"] + 0.005, abs=1e-3)
    assert [outlier.run.number for outlier in summary.outliers] == [7]
    assert all(part in summary.text() for part in ("Outliers", "1.25 to 1.75", "Run <u>more</u>.", "Trust:"))


@pytest.mark.parametrize("is_large", [False, True])
def test_the_best_predicted_is_neither_tried_nor_retired(sweep, monkeypatch, is_large):
    monkeypatch.setattr("jtc.report.summary.MAX_EXACT_CELLS", 10 if is_large else 1000)
    summary = Summary(dataclasses.replace(sweep, retired=[frozenset(), frozenset({1}), frozenset()]))
    tried = {run.index for run in sweep.runs}
    expected = sweep.outcomes[0].completion.top(
        5, False, where=lambda cell: sweep.grid.index(cell) not in tried and cell["rate"] != 2
    )
    assert summary.is_large == is_large
    assert [sweep.grid.params(cell) for cell in summary.unmeasured.index] == [cell for cell, _ in expected]


def test_effects_agree_with_the_completion_and_their_intervals_hold_the_truth(sweep):
    [(axes, pairs, _)], completion = Summary(sweep).effects, sweep.outcomes[0].completion
    shares = {sweep.grid.names[effect.modes[0]]: effect.share[0] for effect in axes}
    assert shares == pytest.approx(completion.importance())
    assert pairs[0].modes == (1, 2)
    kind, rate, depth = np.indices(sweep.grid.shape)
    truth = 1 + kind / 2 + (rate - 1 - depth) ** 2 / 4
    held_truths = []
    for modes, _, _, (_, low, high) in [*axes, pairs[0]]:
        true = truth.mean(axis=tuple({0, 1, 2} - {*modes}))
        held_truths += [*((low <= true) & (true <= high)).ravel()]
        assert 0 < np.median(high - low) < 0.1 * np.ptp(truth)
    assert np.mean(held_truths) > 0.7


def test_joint_draws_have_the_exact_posteriors_mean_and_covariance(sweep):
    components = sweep.outcomes[0].completion._predictor.components
    process = next(part.samples.processes[0] for part in components if hasattr(part.samples, "processes"))
    index, random = all_cells(sweep.grid.shape)[:24], np.random.default_rng(0)
    drawn = process.warp.apply(
        np.concatenate([surfaces.of_process(process, index, 50, random) for _ in range(100)])
    )
    mean, covariance = process.joint(index)
    deviation = np.sqrt(np.diag(covariance))
    assert np.abs((drawn.mean(axis=0) - mean) / deviation).max() < 0.15
    assert np.abs((np.cov(drawn.T) - covariance) / np.outer(deviation, deviation)).max() < 0.2


def test_the_front_is_the_runs_that_nothing_dominates(trials):
    points = {run.number: (run.values["score"], -run.values["ms"]) for run in trials.runs}
    expected = {
        row
        for row, point in points.items()
        if not any(other != point and min(np.subtract(other, point)) >= 0 for other in points.values())
    }
    assert {setting.number for setting in Summary(trials).front} == expected


@pytest.fixture(scope="module")
def summary(trials):
    """Shared, since its best cells take long to find."""
    return Summary(trials)


def test_a_continuous_space_lists_only_its_best_cells_and_no_gap_as_unseen(trials, summary):
    header, *rows = rows_of(summary)
    assert summary.is_large and summary.continuous == {"lr", "drop"}
    assert header[4:] == ["value", "low", "high", "observed", "ms", "ms_low", "ms_high"]
    values = [float(row[4]) for row in rows]
    assert len(rows) == 1000 and values == sorted(values, reverse=True)
    assert values[0] == pytest.approx(trials.outcomes[0].completion.top(1)[0][1])
    assert "Never observed" not in summary.text()


def test_a_large_page_holds_its_lattice_and_every_plane_through_a_centre(trials, summary):
    centre = summary.unmeasured.index[0]
    answers, lattice, fine = held.choose(summary, [centre])
    cells = set(map(tuple, answers.index.tolist()))
    assert len(cells) < 1.2 * summary.budget.intervals < trials.grid.size
    assert cells >= set(itertools.product(*lattice))
    for pair in itertools.combinations(range(4), 2):
        assert cells >= set(itertools.product(*(fine[m] if m in pair else [centre[m]] for m in range(4))))


def test_numbers_keep_the_digits_that_tell_the_best_apart(make_findings):
    rows = [({"n": n}, {"hertz": 1e9 + n / 10}) for n in range(5)]
    listing = Summary(make_findings({"n": range(6)}, rows, {"hertz": True}, "naive")).best_measured()
    assert [row[1] for row in listing.rows[:2]] == ["1000000000.4", "1000000000.3"]


def test_text_has_no_control_characters(make_findings):
    levels = ["\x1b[2Ja", "b\nc", "d"]
    rows = [({"\x07": level}, {"y\r": len(level)}) for level in levels[:2]]
    text = Summary(make_findings({"\x07": levels}, rows, {"y\r": True}, "naive", advice="\x1b[0m")).text()
    assert text.replace("\n", "").isprintable() and r"b\nc" in text


def test_a_report_compiles_nothing_and_loads_no_matplotlib(sweep):
    program = (
        "import pickle, sys, jax; from jtc.report import page, summary; made = []\n"
        "found = summary.Summary(pickle.load(sys.stdin.buffer))\n"
        "jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: made.append(event))\n"
        "found.text(), found.completed_csv(), page.render(found)\n"
        "print(made, 'matplotlib' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], input=pickle.dumps(sweep), capture_output=True)
    assert done.stdout.decode().strip() == "[] False", done.stderr


def test_notebooks_show_a_completion_and_a_search_with_markup_as_text(sweep):
    shown = sweep.outcomes[0].completion._repr_html_()
    assert "60 of 96 cells" in shown and "&lt;i&gt;kind" in shown and "<script" not in shown
    search = jtc.Search({"<b>": ["<img>", "a", "b"]}, objectives={"<u>": "max", "cost": "min"})
    assert "<table" not in search._repr_html_()
    for level, gain, cost in [("<img>", 3.0, 2.0), ("a", 1.0, 1.0), ("b", 0.5, 7.0)]:
        search.tell({"<b>": level}, {"<u>": gain, "cost": cost})
    shown = search._repr_html_()
    assert "<td>&lt;img&gt;</td><td>3</td><td>2</td>" in shown and "<th>&lt;u&gt;</th>" in shown
    assert "<td>a</td>" in shown and "<td>b</td>" not in shown
