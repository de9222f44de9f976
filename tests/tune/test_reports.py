import random
import tracemalloc

import pytest

import jtc
from jtc.trials.goal import Goal
from jtc.trials.study.definition import Definition
from jtc.tune import results
from jtc.tune.reports import Reports
from jtc.tune.runs import Output


def reported(output, names=("loss",), size=2**16):
    reports = Reports(names)
    for start in range(0, len(output), size):
        reports.feed(output[start : start + size])
    reports.finish()
    return {name: report.value for name, report in reports.last.items()}


def trial_of(output, name="loss"):
    grid = jtc.Grid({"lr": [1, 2]})
    definition = Definition(grid, Goal.of(grid, {name: "min"}))
    return results.from_output(definition, Output(None, reported(output, [name, "seconds"]), 2.0))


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
        b"loss=0.25\nplot of the loss: out/loss.png\n",
        b"loss=9\nfinal loss: tensor(0.25, device='cuda:0', grad_fn=<MeanBackward0>), acc: 1\n",
        b"loss=9\nfinal loss: tensor([2.5000e-01])\n",
        b"loss=9\n{'loss': np.float64(0.25), 'acc': np.float64(1.0)}\n",
        b"loss=9\nfinal loss: Array(0.25, dtype=float32)\n",
        b"loss=9\nfinal loss: tf.Tensor(0.25, shape=(), dtype=float32)\n",
        b"loss=9\nfinal loss: [0.25]\n",
        b"loss=9\nfinal loss: 0.25 +/- 0.01\n",
        b"loss=9\nfinal loss: 25 %\n",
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
        (b"loss=1\nfinal loss: tensor([0.5, 0.25])\n", "not a number"),
        (b"loss=1\nfinal loss: tensor(nan)\n", "not a number"),
        (b"loss=1\nfinal loss: [1,2]\n", "not a number"),
        (b"loss=1\nfinal loss: <Tensor shape=()>\n", "not a number"),
        (b"loss=1\nfinal loss: diverged\n", "not a number"),
        (b"loss=1\nfinal loss: >300\n", "not a number"),
        (b"loss=1\nfinal loss: 3/4\n", "not a number"),
        (b"loss=1\nfinal loss: 1 min 30 s\n", "not a number"),
        (b"loss=1\nfinal loss: 1.2 x 10^3\n", "not a number"),
        (b"loss=1\nfinal loss:\n0.25\n", "loss was nan"),
        (b"loss=1\nloss=1,234\n", "decimal comma or a thousands separator"),
    ],
)
def test_a_bad_last_report_fails_the_trial_and_no_earlier_one_stands_in(output, reason):
    trial = trial_of(output)
    assert (trial.state, trial.values) == ("failed", {"seconds": 2.0})
    assert reason in trial.note


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("12ms", 12, "ms"),
        ("12 ms per batch", 12, "ms"),
        ("1.2 ± 0.1 seconds.", 1.2, "seconds"),
        ("1,200.5 tokens/s, acc: 1", 1200.5, "tokens/s"),
        ("1 200 000", 1_200_000, ""),
        ("0 days 00:01:30", 90, "s"),
        ("3 acc: 0.9", 3, ""),
        ("3 val_loss 0.9", 3, ""),
        ("3 relu", 3, ""),
        ("3 s=1", 3, ""),
        ("3 mW at idle", 3, "mW"),
        ("3 after 9 epochs", 3, ""),
    ],
)
def test_a_unit_is_told_from_the_rest_of_the_line(text, value, unit):
    trial = trial_of(f"loss: {text}".encode())
    assert (trial.values["loss"], trial.details["units"]["loss"]) == (value, unit)


@pytest.mark.parametrize(
    ("output", "state", "values", "note"),
    [
        (b"loss=1", "done", {"loss": 1}, "It has no size, memory."),
        (b"size=3 memory=4", "done", {"size": 3, "memory": 4}, "It has no loss."),
        (b"memory=4", "failed", {}, "The command did not report loss, only memory."),
    ],
)
def test_one_missing_outcome_does_not_discard_the_others(output, state, values, note):
    grid = jtc.Grid({"lr": [1, 2]})
    goal = Goal.of(grid, {"loss": "min", "size": "min"}, {"memory": (None, 8)})
    trial = results.from_output(Definition(grid, goal), Output(None, reported(output, goal.names), 2.0))
    assert (trial.state, trial.values, trial.note) == (state, {**values, "seconds": 2}, note)


def test_other_numbers_are_kept_but_not_a_parameter_or_prose():
    trial = trial_of(b'lr=1 trial=7\nNote: 3 files\nsize: 40\n{"acc": 0.5, "name": "x"}\nloss=1 acc=0.75\n')
    assert trial.values == {"seconds": 2.0, "loss": 1.0, "size": 40.0, "acc": 0.75}


def test_a_commands_own_seconds_replace_the_measured():
    assert trial_of(b"seconds=0.5", "seconds").values == {"seconds": 0.5}
    assert trial_of(b"seconds=500 ms", "seconds").values == {"seconds": 0.5}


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
    reports.finish()
    assert (reports.last["early"].value, reports.last["late"].value) == ("1", "2")
    assert peak < 10 * 2**20
