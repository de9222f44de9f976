"""Kills, signals, a full disk and a dying cluster. benchmarks/tune.py has the long versions."""

import os
import pty
import resource
import signal
import termios
from pathlib import Path

import distributed
import psutil
import pytest

from jtc.tune.cluster import _run_on_worker
from jtc.tune.runs import Job

SPACE = {"x": [1, 2, 3, 4]}
FLAGS = ("--budget=4", "--workers=2")
# The first two trials end. Later ones hang with a child, until the file `go` exists.
HANGING = """echo $JTC_TRIAL >> runs
[ $JTC_TRIAL -lt 2 -o -e go ] || { sleep 99 & echo $$ $! $PPID >> pids; wait; }
echo loss=$1"""


@pytest.mark.parametrize(
    ("send", "number"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGKILL), (os.killpg, signal.SIGINT)]
)
def test_a_stopped_tuner_leaves_no_process_and_only_runs_in_flight_are_repeated(desk, send, number):
    tuner = desk.start(*desk.arguments(SPACE, HANGING, *FLAGS))
    desk.wait_until(lambda: len(desk.words("pids")) == 6)
    before = desk.rows()
    with pytest.raises(SystemExit, match="another process"):
        desk.jtc("tell", "study", "--trial=2", "loss=1")
    assert desk.jtc("ask", "study").out == ""
    send(tuner.pid, number)
    errors = tuner.communicate()[1]
    if number == signal.SIGINT:
        assert tuner.returncode == 130 and "interrupted" in errors and not desk.living("pids")
    desk.wait_until(lambda: not desk.living("pids"))
    assert "Traceback" not in errors
    assert "2 done, 0 failed, 0 running, 2 to be run again" in desk.jtc("status", "study").out

    Path("go").touch()
    desk.tune(SPACE, HANGING, *FLAGS)
    assert desk.rows()[:2] == before[:2] and desk.column("x") == [row["x"] for row in before]
    assert desk.column("state") == ["done"] * 4 and sorted(desk.words("runs")) == list("012233")


def test_the_trial_of_a_dead_worker_runs_again_a_bounded_number_of_times(desk):
    kill = "sleep 99 & echo $! >> pids; kill -9 $PPID; wait"
    script = (
        f"echo $1 >> runs; case $1 in always) {kill};; once) mkdir seen && {{ {kill}; }};; esac; echo loss=1"
    )
    desk.tune({"x": ["always", "once"]}, script, "--budget=2")
    assert {row["x"]: row["state"] for row in desk.rows()} == {"always": "failed", "once": "done"}
    assert sorted(desk.words("runs")) == ["always"] * 4 + ["once"] * 2
    desk.wait_until(lambda: not desk.living("pids"))


def test_two_tuners_share_one_budget_and_a_terminal_gets_a_bar(desk):
    script = "echo $1 >> runs; until [ $(wc -l < runs) -ge 3 ]; do sleep 0.02; done; echo loss=1"
    arguments = desk.arguments({"x": list(range(9))}, script, "--budget=3", "--workers=2")
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    other = desk.start(*arguments, stderr=terminal)
    desk.jtc(*arguments)
    assert other.wait() == 0 and b"3/3" in os.read(screen, 2**16)
    assert desk.column("state") == ["done"] * 3 and sorted(desk.words("runs")) == sorted(desk.column("x"))
    for descriptor in (screen, terminal):
        os.close(descriptor)


def test_a_log_that_cannot_be_written_stops_the_tuner_and_loses_no_result(desk):
    if not Path("/dev/full").exists():
        pytest.skip("needs /dev/full")
    Path("study/logs").mkdir(parents=True)
    Path("study/logs/1.log").symlink_to("/dev/full")
    with pytest.raises(SystemExit, match=r"1\.log: No space left.*resumes"):
        desk.tune(SPACE, "echo $1 >> runs; echo loss=$1", "--budget=3")
    assert desk.column("state") == ["done"] * 2
    desk.tune(SPACE, "echo $1 >> runs; echo loss=$1", "--budget=3")
    assert desk.words("runs") == desk.column("x")


def test_a_database_that_cannot_grow_is_named_and_keeps_its_trials(desk):
    desk.tune(SPACE, None)
    desk.jtc("ask", "study", "--count=2")
    desk.jtc("tell", "study", "--trial=0", "loss=1")
    before, limits = desk.rows(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**15, limits[1]))
    try:
        with pytest.raises(SystemExit, match="disk full"):
            desk.jtc("tell", "study", "--trial=1", f"--failed={'long' * 2**14}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert desk.rows() == before
    desk.jtc("tell", "study", "--trial=1", "loss=2")
    assert desk.column("loss") == ["1.0", "2.0"]


@pytest.fixture
def cluster(tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


def test_trials_run_on_a_dask_cluster_through_a_dead_worker_and_a_dead_tuner(desk, cluster):
    arguments = desk.arguments(SPACE, HANGING, "--budget=4", f"--scheduler={cluster.scheduler_address}")
    tuner = desk.start(*arguments)
    desk.wait_until(lambda: len(desk.words("pids")) == 6)
    workers = [psutil.Process(int(pid)).ppid() for pid in desk.words("pids")[2::3]]
    assert sorted(workers) == sorted(nanny.pid for nanny in cluster.workers.values())
    os.kill(workers[0], signal.SIGKILL)
    desk.wait_until(lambda: len(desk.words("pids")) == 9 and len(desk.living("pids")) == 6)
    tuner.kill()
    desk.wait_until(lambda: not desk.living("pids"))

    Path("go").touch()
    desk.jtc(*arguments)
    assert desk.column("state") == ["done"] * 4 and len(desk.words("runs")) == 7
    assert [float(x) for x in desk.column("x")] == [float(loss) for loss in desk.column("loss")]

    with distributed.Client(cluster, set_as_default=False) as client:
        job = Job(["echo", "loss=3"], ["loss"], "not/shared/0.log", "not/shared")
        outcome, log = client.submit(_run_on_worker, job, []).result()
    assert (outcome.reports, log) == ({"loss": "3"}, b"loss=3\n")
