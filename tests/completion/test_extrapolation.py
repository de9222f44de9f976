"""The default model's predictions are its own: only real bounds hold them."""

import csv

import numpy as np
import pytest

import jtc
from jtc.cli import main
from jtc.engine import Training

PRODUCT = 100 * np.outer(np.arange(1.0, 7), np.arange(1.0, 7))  # The last cell is 3,600.
MEASURED = np.where(PRODUCT > 2000, np.nan, PRODUCT)


@pytest.fixture(scope="module")
def product():
    with np.errstate(all="raise"):  # As some libraries set it.
        result = jtc.complete(MEASURED)
        assert result.trust().has_signal and result.importance() and np.isfinite(result.interval()).all()
    return result


def test_a_clear_trend_is_predicted_beyond_the_best_measured_value(product, tmp_path):
    [(cell, value)] = product.top(1)
    assert tuple(cell) == (5, 5)
    assert value == pytest.approx(3600, rel=0.2)
    product.save(tmp_path / "saved.jtc")
    assert jtc.load(tmp_path / "saved.jtc").values[5, 5] == pytest.approx(value)


def test_an_interval_is_not_dragged_down_to_the_best_measured_value(product):
    low, _ = product.interval(0.9, [(5, 5)])
    assert low[0] > 2500


@pytest.mark.parametrize("model", ["auto", "cpd"])
def test_the_command_predicts_an_unbounded_target_beyond_its_best_measured_value(tmp_path, model):
    rows = (f"{i},{j},{100 * i * j}\n" for i in range(1, 7) for j in range(1, 7) if i * j <= 20)
    (tmp_path / "runs.csv").write_text("threads,nodes,throughput\n" + "".join(rows))
    flags = [
        "--target=throughput",
        "--axes=threads,nodes",
        f"--model={model}",
        f"--out={tmp_path / 'report'}",
    ]
    assert not main(["complete", str(tmp_path / "runs.csv"), *flags])
    cells = csv.DictReader((tmp_path / "report/completed.csv").read_text().splitlines())
    assert max(float(cell["value"]) for cell in cells) == pytest.approx(3600, rel=0.2)


def test_a_sum_that_leaves_the_measured_range_has_no_interaction():
    total = np.add.outer(np.arange(1.0, 7), np.arange(1.0, 7))
    result = jtc.complete(np.where(total > 8, np.nan, total))
    assert max(result.interactions().values()) < 0.005


def test_falling_run_times_go_below_the_least_measured_and_stay_positive():
    seconds = 1 / MEASURED
    result = jtc.complete(seconds)
    assert result.values[5, 5] == pytest.approx(1 / 3600, rel=0.2)
    assert result.interval(0.99)[0].min() > 0


def test_a_stated_bound_holds_the_trend():
    assert 2000 < jtc.complete(MEASURED, bounds=(0, 2500)).values.max() <= 2500


def test_a_model_of_the_paper_is_clipped_as_in_the_paper():
    assert jtc.complete(MEASURED, "cpd", training=Training(steps=100)).values.max() == 2000
