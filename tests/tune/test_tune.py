"""`jtc tune`, `status`, `ask` and `tell` as a user calls them."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import jtc
from jtc.cli import compile_cache

ECHO = "echo $1 >> runs; echo loss=$1"


def test_the_budget_counts_over_all_runs_and_the_output_is_kept(desk):
    space = {"x": [1, 2, 3, 4]}
    desk.tune(space, ECHO, "--budget=2", "--workers=3")
    first = desk.rows()
    desk.tune(space, ECHO, "--budget=2")
    assert desk.rows() == first and len(desk.words("runs")) == 2
    printed = desk.tune(space, ECHO, "--budget=9", "--workers=2")
    assert desk.rows()[:2] == first and sorted(desk.words("runs")) == ["1", "2", "3", "4"]
    assert list(first[0]) == ["trial", "state", "x", "loss", "seconds", "note"]
    for row in desk.rows():
        assert row["state"] == "done" and float(row["loss"]) == int(row["x"]) and float(row["seconds"]) > 0
        assert Path(f"study/logs/{row['trial']}.log").read_text() == f"loss={row['x']}\n"
    assert "budget is not spent" in printed.err and "\r" not in printed.err
    assert len(re.findall(r"(?m)^Trial \d done", printed.err)) == 2
    assert re.search(r"trial +loss +x\n +\d +1 +1\n", printed.out)


def test_a_free_worker_does_not_wait_for_a_slow_one_and_each_has_its_environment(desk):
    slow = "if [ $JTC_TRIAL = 0 ]; then until [ -e 3 ]; do sleep 0.02; done; fi"
    script = f'{slow}; touch $JTC_TRIAL; echo "$JTC_WORKER:$GPU" >> seen; echo loss=1'
    desk.tune({"x": [1, 2, 3, 4]}, script, "--budget=4", "--workers=2", "--timeout=60", '--env=GPU=7,"8,9"')
    assert sorted(desk.words("seen")) == ["0:7", "1:8,9", "1:8,9", "1:8,9"]


def test_a_command_inherits_none_of_jtcs_settings_for_jax(desk, monkeypatch):
    monkeypatch.setattr(compile_cache, "ADDED", set())
    for name in [name for name in os.environ if name.startswith("JAX_")]:
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    desk.tune({"x": [1]}, "env | grep ^JAX_; echo loss=1", "--budget=1")
    assert Path("study/logs/0.log").read_text() == "loss=1\n"


def test_each_failure_has_its_reason_and_can_be_retried(desk):
    script = """[ -e mended ] || case $1 in
        exit) echo loss=0; echo 'out of memory' >&2; exit 3;; nan) echo loss=nan; exit;; mute) exit 0;;
        slow) setsid sleep 99 & echo $! >> pids; (sleep 99 & echo $! >> pids); trap '' TERM; sleep 99;;
    esac; echo loss=1; echo loss=5 >&2"""
    space = {"x": ["exit", "nan", "mute", "slow"]}
    with pytest.raises(SystemExit, match="all 4 trials"):
        desk.tune(
            space,
            script.replace("setsid", "setsid" * bool(shutil.which("setsid"))),
            "--budget=4",
            "--workers=4",
            "--timeout=1",
        )
    notes = {row["x"]: row["note"] for row in desk.rows()}
    assert "status was 3" in notes["exit"] and "out of memory" in notes["exit"]
    assert "nan" in notes["nan"] and "did not report loss" in notes["mute"] and "timeout" in notes["slow"]
    assert set(desk.column("loss")) == {""}
    assert len(desk.words("pids")) == 2 and not desk.living("pids")
    assert "Last failures" in desk.jtc("status", "study").out

    numbers = [(row["trial"], row["x"]) for row in desk.rows()]
    Path("mended").touch()
    desk.tune(space, script + " ", "--budget=4", "--workers=4", "--retry-failed")
    assert [(row["trial"], row["x"]) for row in desk.rows()] == numbers
    assert desk.column("loss") == ["1.0"] * 4


def test_a_report_on_its_way_counts_and_a_child_that_stays_is_ended(desk):
    desk.tune(
        {"x": [1]}, "echo loss=9; (sleep 0.2; echo loss=1) & sleep 99 >&- 2>&- & echo $! > pids", "--budget=1"
    )
    assert desk.column("loss") == ["1.0"] and not desk.living("pids")


def test_it_stops_after_five_failures_unless_a_slower_trial_succeeds(desk):
    space = {"x": list(range(9))}
    with pytest.raises(SystemExit, match=r"(?s)No module named torch.*logs/4.log"):
        desk.tune(space, "echo No module named torch >&2; exit 1", "--budget=9")
    assert desk.column("state") == ["failed"] * 5
    shutil.rmtree("study")
    script = """[ $JTC_TRIAL = 0 ] || { touch $JTC_TRIAL; exit 1; }
        until [ -e 5 ]; do sleep 0.1; done; sleep 1; echo loss=1"""
    desk.tune(space, script, "--budget=7", "--workers=2")
    assert desk.column("state") == ["done"] + ["failed"] * 6


def test_levels_stay_text_in_the_command_the_table_and_the_terminal(desk):
    levels = ["a b; touch x", "$(touch x)", "{lr}", "=1+1", "\x1b[2J", 'λ,"\n']
    printed = desk.tune(
        {"name": levels, "lr": [-1]}, 'printf %s "$1" > $JTC_TRIAL; echo loss=1', "--budget=6", "--workers=6"
    )
    assert sorted(Path(str(trial)).read_text() for trial in range(6)) == sorted(levels)
    assert sorted(desk.column("name")) == sorted("'=1+1" if level == "=1+1" else level for level in levels)
    assert set(desk.column("lr")) == {"-1"}
    assert not Path("x").exists() and "\x1b" not in printed.out + printed.err


def test_finished_trials_stay_by_their_values_when_the_space_changes(desk):
    script = "echo $1,$2 >> runs; echo loss=$1"
    desk.tune({"x": [1, 2]}, script, "--budget=2")
    before = desk.column("x")
    printed = desk.tune({"x": [3, 2]}, script, "--budget=9")
    assert desk.column("x") == [*before, "3"] and "leaves out 1" in printed.out
    desk.tune({"x": {"low": 1, "high": 4}}, script, "--budget=9")
    assert desk.column("x") == [*before, "3", "4"]

    wider = {"x": [4], "mode": ["old", "new"]}
    with pytest.raises(SystemExit, match=r"(?s)command was.*--force"):
        desk.tune(wider, script, "--budget=9")
    with pytest.raises(SystemExit, match="--was=mode=VALUE"):
        desk.tune(wider, script, "--budget=9", "--force")
    assert "mode" not in desk.rows()[0]
    desk.tune(wider, script, "--budget=9", "--force", "--was=mode=old")
    assert desk.column("mode") == ["old"] * 4 + ["new"] and desk.words("runs")[4:] == ["4,new"]


def test_a_new_target_needs_a_flag_and_uses_the_values_that_were_reported(desk):
    script = "echo loss=$1; [ $1 = 1 ] || echo size=$1"
    desk.tune({"x": [1, 2]}, script, "--budget=2")
    for target in ("--target=loss:max", "--target=size:min"):
        with pytest.raises(SystemExit, match=r"(?s)target was the lowest loss.*--force"):
            desk.tune({"x": [1, 2]}, script, "--budget=3", target)
    desk.tune({"x": [1, 2]}, "echo size=$1", "--budget=9", "--target=size:min", "--force")
    assert sorted(zip(desk.column("x"), desk.column("size"), strict=True)) == [
        ("1", ""),
        ("1", "1.0"),
        ("2", "2.0"),
    ]


def test_ask_and_tell_without_a_command(desk):
    desk.tune({"x": {"low": 0.5, "high": 2}, "kind": ["a", None]}, None, "--budget=1")
    assert desk.rows() == []
    asked = [
        json.loads(line) for _ in range(2) for line in desk.jtc("ask", "study", "--count=2").out.splitlines()
    ]
    assert [list(line) for line in asked] == [["trial", "params"]] * 4
    assert [str(line["params"]["x"]) for line in asked] == desk.column("x") and len(
        set(desk.column("x"))
    ) == 4
    desk.jtc("tell", "study", "--trial=2", "loss=-1e-3", "purity=93%")
    desk.jtc("tell", "study", "--trial=0", "loss=nan")
    desk.jtc("tell", "study", "--trial=1", "--failed==spilt")
    table = desk.rows()
    assert desk.column("state") == ["failed", "failed", "done", "running"]
    assert (table[2]["loss"], table[2]["purity"], table[1]["note"]) == ("-0.001", "0.93", "'=spilt")
    for arguments, cause in [
        (["--trial=2", "loss=5"], "already recorded"),
        (["--trial=9", "loss=5"], "no trial 9"),
        (["--trial=3", "los=5"], "needs loss=VALUE. Give nan for"),
        (["--trial=3", "loss=five"], "not a number"),
        (["--trial=3", "loss="], "no value"),
        (["--trial=3", "loss=1", "loss=2"], "twice"),
        (["--trial=3", "loss=1", "x=2"], "not a measured value"),
        (["--trial=3", "5"], "NAME=VALUE"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            desk.jtc("tell", "study", *arguments)
    assert desk.rows() == table
    desk.jtc("tell", "study", "--trial=2", "loss=5", "--force")
    assert "1 done, 2 failed, 1 running" in desk.jtc("status", "study").out

    desk.jtc("tune", "--out=study", "--budget=4", "--", "echo", "loss={x}", "{kind}")
    assert desk.column("state")[3:] == ["running", "done"], "an asked trial is neither taken nor counted"


def test_status_gives_the_front_within_the_limits_and_then_the_models_view(desk):
    space = [{"kind": ["flat"]}, {"kind": ["deep"], "n": [1, 2, 3, 4, 5]}]
    script = "echo loss=$((9 - ${2:-0})) size=${2:-2} memory=${2:-0}"
    desk.tune(
        space,
        script,
        "--target=loss,size:min",
        "--limit=memory<=3",
        "--cost=seconds",
        "--budget=6",
        "--workers=6",
    )
    printed = desk.jtc("status", "study").out
    front = printed.partition("The front, of 3:\n")[2].partition("\n\n")[0].splitlines()[1:]
    assert [line.split()[-1] for line in front] == ["3", "2", "1"]
    assert "Advice" in printed and re.search(r"Importance for loss:\n +\d+%", printed)


def test_status_and_tell_load_no_jax(desk):
    desk.tune({"x": [1]}, None)
    desk.jtc("ask", "study")
    for arguments in (["tell", "study", "--trial=0", "loss=1"], ["status", "study", "--brief", "--watch"]):
        process = desk.start(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
        imported = process.communicate()[1].split()
        assert process.returncode == 0 and "sqlite3" in imported and "jax" not in imported


def test_python_and_the_commands_share_a_study(desk):
    space = {"x": [1, 2, 3]}
    desk.tune(space, ECHO, "--budget=1")
    search = jtc.optimize(
        lambda params: {"loss": params["x"]}, space, 2, objectives={"loss": "min"}, study="study"
    )
    desk.tune(space, ECHO, "--budget=3")
    assert len(search.results) == 2 and sorted(desk.column("x")) == ["1", "2", "3"]


def test_a_sweep_runs_with_its_own_metric_command_and_cap(desk):
    Path("train.py").write_text("import sys; print('acc:', sys.argv[1].removeprefix('--x='))")
    sweep = {
        "program": "train.py",
        "metric": {"name": "acc", "goal": "maximize"},
        "run_cap": 2,
        "method": "grid",
    }
    Path("sweep.yaml").write_text(json.dumps(sweep | {"parameters": {"x": {"values": [1, 2, 3]}}}))
    printed = desk.jtc("tune", "--space=sweep.yaml", "--out=study")
    assert [float(x) for x in desk.column("x")] == [float(acc) for acc in desk.column("acc")]
    assert len(desk.rows()) == 2 and "highest acc" in printed.out and "grid" in printed.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--budget=1", "--", "echo", "{raet}"], "Did you mean {rate}"),
        (["--budget=1", "--", "no-such-program"], "no program"),
        (["--budget=1", "--", "echo loss=1"], "No shell"),
        (["--", "echo"], "--budget"),
        (["--budget=-1"], "--budget"),
        (["--workers=0"], "--workers"),
        (["--timeout=nan"], "--timeout"),
        (["--target=loss:low"], "NAME:min"),
        (["--target=loss_reduction"], "higher loss_reduction better"),
        (["--target=rate:max"], "two columns"),
        (["--limit=memory"], "in quotes"),
        (["--fidelity=epochs"], "epochs"),
        (["--env=GPU"], "--env=NAME"),
        (["--out=space.json"], "is a file"),
        (["--out=."], "trials.csv but no study"),
    ],
)
def test_a_mistake_is_named_before_anything_is_made(desk, arguments, cause):
    Path("trials.csv").write_text("mine")
    with pytest.raises(SystemExit, match=re.escape(cause)):
        desk.jtc(*desk.arguments({"rate": [1, 2]}, None), *arguments)
    assert sorted(os.listdir()) == ["space.json", "trials.csv"]  # noqa: PTH208


@pytest.mark.parametrize(
    ("flags", "sought"),
    [(["--target=val:loss"], "lowest val:loss"), (["--target=size,gain:max", "--minimize"], "lowest size")],
)
def test_a_target_is_read_as_for_a_table(desk, flags, sought):
    script = 'echo \'{"val:loss": 1, "size": 2, "gain": 3}\''
    assert sought in desk.tune({"x": [1]}, script, "--budget=1", *flags).err


@pytest.mark.parametrize("command", ["status", "ask"])
def test_a_folder_without_a_study_is_named(desk, command):
    with pytest.raises(SystemExit, match="no study in nowhere"):
        desk.jtc(command, "nowhere")


@pytest.mark.skipif(not shutil.which("xz") or sys.platform == "win32", reason="needs xz")
def test_the_readmes_example(desk, repository):
    Path("examples").symlink_to(repository / "examples")
    text = (repository / "README.md").read_text(encoding="utf-8").replace("\\\n", "")
    _, *arguments = shlex.split(re.search(r"(?m)^jtc tune .*", text)[0].replace("--budget=40", "--budget=3"))
    printed = desk.jtc(*arguments).out
    assert "3 done, 0 failed" in printed and "The front" in printed
