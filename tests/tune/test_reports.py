import random
import tracemalloc

import pytest

import jtc
from jtc.search.goal import Goal
from jtc.search.study.definition import Definition
from jtc.tune import results
from jtc.tune.reports import Reports
from jtc.tune.runs import Outcome


def reported(output, names=("loss",), size=2**16):
    reports = Reports(names)
    for start in range(0, len(output), size):
        reports.feed(output[start : start + size])
    return reports.values()


def trial_of(output, name="loss"):
    grid = jtc.Grid({"lr": [1, 2]})
    definition = Definition(grid, Goal.of(grid, {name: "min"}))
    return results.from_outcome(definition, Outcome(None, reported(output, [name, "seconds"]), 2.0))


@pytest.mark.parametrize(
    "output",
    [
        b"loss=0.25",
        b"loss: 2.5e-1\r\n",
        b"loss = .25\n",
        b"loss: 25%\n",
        b'{"step": 3, "loss": 0.25}\n',
        b"{'loss': 0.25, 'epoch': 1.0}\n",
        b"loss=9\nepoch 3, loss=0.25, acc=0.9\n",
        b"loss=9 loss=0.25\n",
        b"INFO:root:final loss: 0.25.\n",
        b"10% [loss=9]\r99% [loss=0.25]\r",
        b"\x1b[1mloss\x1b[0m=\x1b[32m0.25\x1b[0m\n",
        b"loss=0.25\nval_loss=9 train/loss=9 loss_scale=9\nsaved epoch=3-loss=9.ckpt\n",
        b'loss=0.25\n{"train": {"loss": 9}, "message": "loss=9"}\n',
        b"loss=0.25\ncomputing the loss: done\n",
        b"loss=nan\nloss=0.25\n",
        b"\xff\xfe\x00\x80\nloss=0.25\n\xc3(\x00",
    ],
)
def test_the_last_report_counts_however_the_output_is_cut(output):
    assert trial_of(output).values["loss"] == 0.25
    assert reported(output, size=1) == reported(output)


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        (b"", "did not report loss"),
        (b"val_loss=1\n", "did not report loss, only val_loss"),
        (b"loss=1\nloss=nan\n", "loss was nan"),
        (b'loss=1\n{"loss": -Infinity}\n', "loss was -inf"),
        (b'loss=1\n{"loss": null}\n', "loss was nan"),
        (b'loss=1\n{"loss": true}\n', "'true', which is not a number"),
        (b"loss=1\nloss=\n", "loss was nan"),
        (b"loss=1\nloss=12ms\n", "'12ms', which is not a number"),
        (b"loss=1\nloss: tensor(0.5)\n", "not a number"),
        (b"loss=1\nloss=1,234\n", "decimal comma or a thousands separator"),
    ],
)
def test_a_bad_last_report_fails_the_trial_and_no_earlier_one_stands_in(output, reason):
    trial = trial_of(output)
    assert (trial.state, trial.values) == ("failed", {"seconds": 2.0})
    assert reason in trial.note


def test_other_numbers_are_kept_but_not_a_parameter_or_prose():
    trial = trial_of(b'lr=1 trial=7\nNote: 3 files\nsize: 40\n{"acc": 0.5, "name": "x"}\nloss=1 acc=0.75\n')
    assert trial.values == {"seconds": 2.0, "loss": 1.0, "size": 40.0, "acc": 0.75}


def test_a_commands_own_seconds_replace_the_measured():
    assert trial_of(b"seconds=0.5", "seconds").values == {"seconds": 0.5}


def test_a_name_is_found_in_escaped_json():
    assert trial_of(b'{"pr\\u00e9cision": 3}', "précision").values["précision"] == 3


@pytest.mark.parametrize("chunk", [b"x" * 2**16, b"ab " * 2**14, random.Random(0).randbytes(2**16)], ids=len)
def test_memory_is_flat_with_a_report_before_or_after_a_flood(chunk):
    reports = Reports(["early", "late"])
    tracemalloc.start()
    for part in [b"early=1\n", *[chunk] * 600, b"\nlate=2"]:
        reports.feed(part)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reports.values().items() >= {("early", "1"), ("late", "2")}
    assert peak < 10 * 2**20
