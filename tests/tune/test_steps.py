"""`jtc tune --steps`, settings in and out, and sweeps that use the real wandb, offline."""

import json
import sys
import time
from pathlib import Path

import pytest
import yaml

import jtc
from jtc.trials.study import database
from jtc.tune.steps import Steps

TRAIN = (
    'echo $$ >> pids; for n in 1 2 3 4; do echo "epoch=$n loss=$1.$((9 - n))"; [ $1 = 1 ] || sleep 30; done'
)


def curves():
    return {trial.number: (trial.state, trial.curve) for trial in database.read(Path("study"))[1]}


def test_a_hopeless_command_is_ended_and_its_curve_is_kept(desk):
    start = time.monotonic()
    printed = desk.tune({"x": [1, 2, 3]}, TRAIN, "--budget=3", "--steps=epoch:4", "--enqueue=x=1")
    assert time.monotonic() - start < 25 and not desk.living("pids")
    assert desk.column("state") == ["done", "pruned", "pruned"] and "2 stopped early" in printed.out
    assert curves()[0] == ("done", {1: 1.8, 2: 1.7, 3: 1.6, 4: 1.5})
    assert Path("study/curves.csv").read_text().splitlines()[:2] == ["trial,epoch,loss", "0,1,1.8"]
    assert json.loads(desk.jtc("best", "study").out) == {"x": 1}


def test_a_command_on_dask_is_stopped_too(desk):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": Path.cwd()}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        flags = ["--budget=2", "--steps=epoch:4", "--enqueue=x=1", f"--scheduler={cluster.scheduler_address}"]
        desk.tune({"x": [1, 2]}, TRAIN, *flags)
    assert [state for state, _ in curves().values()] == ["done", "pruned"] and not desk.living("pids")


def test_steps_survive_a_kill(desk):
    arguments = desk.arguments({"x": [2]}, TRAIN, "--budget=1", "--steps=epoch:4")
    tuner = desk.start(*arguments)
    desk.wait_until(lambda: desk.words("pids") and curves()[0][1])
    tuner.kill()
    desk.wait_until(lambda: not desk.living("pids"))
    assert curves()[0][1] == {1: 2.8}


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        ("epoch=1 loss=3", "not follow step 2"),
        ("epoch=2 loss=3", "not follow step 2"),
        ("epoch=5 loss=3", "passes the last"),
        ("epoch=3 loss=nan", "nan"),
    ],
)
def test_a_bad_step_fails_its_trial_and_the_earlier_ones_stay(desk, later, cause):
    with pytest.raises(SystemExit, match=cause):
        desk.tune({"x": [1]}, f"echo epoch=2 loss=1; echo {later}; sleep 2", "--budget=1", "--steps=epoch:4")
    assert curves() == {0: ("failed", {2: 1.0})}


def test_a_command_that_buffers_or_prints_no_step_is_named_and_keeps_its_result(desk):
    script = "sleep 0.3; printf 'epoch=1 loss=9\\nepoch=2 loss=8\\nepoch=3 loss=7\\nepoch=4 loss=%s\\n' $1"
    assert "buffer" in desk.tune({"x": [1, 2]}, script, "--budget=2", "--steps=epoch:4").err
    assert sorted(desk.column("loss")) == ["1.0", "2.0"]
    printed = desk.tune({"x": [1, 2, 3]}, "echo loss=$1", "--budget=3", "--steps=epoch:4", "--force")
    assert "never printed a step" in printed.err and desk.column("state") == ["done"] * 3


@pytest.mark.parametrize(
    "output",
    [
        "epoch=1 loss=0.5\nepoch=2 val_loss=9 loss=0.25\nbest epoch=1 loss=0.5\n",
        "Epoch 1/2\n 10%|#| loss=7 [3it/s]\rloss: 0.5\nEpoch 2/2\nloss: 0.25\nloss: 0.1\n",
        '{"epoch": 0, "loss": 2}\n{"loss": 0.5, "epoch": 1.0}\n'
        '{"epoch": 1, "loss": 0.5}\n{"epoch": 2, "loss": 0.25}\n',
    ],
)
def test_steps_are_found_as_scripts_print_them(output):
    found = Steps("epoch", "loss", 2).feed("stdout", output.encode())
    assert [step[:2] for step in found] == [(1, "0.5"), (2, "0.25")]


def test_defaults_go_first_a_run_is_added_by_hand_and_the_best_comes_out(desk):
    space = {"lr": {"low": 1e-6, "high": 1.0}, "act": ["a b", "c"], "amp": ["--amp", ""]}
    for _ in range(2):  # The same call resumes.
        desk.tune(space, "echo loss=$1", "--budget=1", '--enqueue={"lr": 0.5, "act": "c"}')
    assert [(row["lr"], row["act"]) for row in desk.rows()] == [("0.5", "c")]
    desk.jtc("tell", "study", "lr=1e-5", "act=a b", "amp=--amp", "loss=0.1")
    best = {"lr": 1e-5, "act": "a b", "amp": "--amp"}
    assert json.loads(desk.jtc("best", "study").out) == best
    assert yaml.safe_load(desk.jtc("best", "study", "--format=yaml").out) == best
    assert desk.jtc("best", "study", "--format=flags").out == "--lr=1e-05 '--act=a b' --amp\n"


def test_a_study_over_contexts_leads_with_its_recommendation(desk):
    script = "case $1$2 in a1) echo loss=0;; a*) echo loss=9;; b*) echo loss=2;; esac"
    printed = desk.tune({"x": ["a", "b"], "data": [1, 2, 3]}, script, "--budget=6", "--over=data").out
    assert printed.index("Recommended: x=b\n") < printed.index("Best measured")
    assert json.loads(desk.jtc("best", "study").out) == {"x": "b"}
    desk.tune({"x": ["a", "b"], "data": [1, 2, 3]}, script, "--budget=8", "--over=data:worst", "--repeats=2")
    assert len(desk.rows()) == 8 and "worst case over data" in desk.jtc("status", "study").out


def sweep(desk, parameters, script, *arguments, more=""):
    Path("train.py").write_text(script)
    command = json.dumps([sys.executable, "${program}", *arguments])
    Path("sweep.yaml").write_text(
        f"program: train.py\nmethod: bayes\nmetric: {{name: val.loss, goal: minimize}}\n{more}"
        f"command: {command}\nparameters: {{{parameters}}}\n"
    )
    return desk.jtc("tune", "--space=sweep.yaml", "--out=study", "--budget=2", "--enqueue=depth=1")


def test_a_sweeps_arguments_are_those_of_its_agent(desk):
    nested = "adam: {parameters: {beta: {value: 0.9}}}"
    constants = ", ".join(f"c{n}: {{value: {n}}}" for n in range(40))
    script = """
import json, sys
json.dump([sys.argv[2:], json.load(open(sys.argv[1]))], open("seen", "w"))
print("val.loss=1")
"""
    parameters = f"depth: {{values: [1]}}, flip: {{value: yes}}, {nested}, {constants}"
    sweep(desk, parameters, script, "${args_json_file}", "run_${depth}", "${args_append_hydra}")
    arguments, config = json.loads(Path("seen").read_text())
    assert arguments[:3] == ["run_${depth}", "+depth=1", "+flip=True"] and arguments[-1] == "+c39=39"
    assert (config["adam"], config["c7"], config["flip"]) == ({"beta": 0.9}, 7, True)


@pytest.mark.slow
def test_a_sweep_that_only_uses_wandb_runs_and_stops_early(desk, monkeypatch):
    pytest.importorskip("wandb")
    for name, value in {
        "MODE": "offline",
        "ERROR_REPORTING": "false",
        "CACHE_DIR": ".",
        "CONFIG_DIR": ".",
    }.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    script = """
import time, wandb
wandb.init(config={"depth": 99})
for epoch in range(1, 7):
    wandb.log({"rate": 1})
    wandb.log({"val": {"loss": wandb.config.depth + 1e-7 / epoch}})
    time.sleep(0.3)
wandb.finish()
"""
    sweep(desk, "depth: {values: [1, 2]}", script, more="early_terminate: {type: hyperband, max_iter: 4}\n")
    assert desk.column("state") == ["done", "pruned"]
    assert float(desk.column("val.loss")[0]) == 1 + 1e-7 / 6 and len(curves()[0][1]) == 4
    assert jtc.tables.read("study").observations.value.tolist() == [1 + 1e-7 / 6]
