"""Holds `jtc tune` to its promises, through its commands. Linux only.

python benchmarks/tune.py kills | disk | crowd | busy | status | flood
"""

import collections
import concurrent.futures
import contextlib
import csv
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from jtc.trials.study.database import Database
from jtc.trials.study.store import SharedStore
from jtc.trials.trial import Trial

JTC = [sys.executable, "-c", "import jtc.cli; jtc.cli.main()"]
SPACE = {
    "x": {"low": -2.0, "high": 2.0},
    "rate": {"low": 1e-5, "high": 0.1, "log": True},
    "layers": {"low": 1, "high": 8},
    "act": ["relu", "gelu", "tanh"],
}
FORMULA = '({x} - 1)^2 + (log({rate}) + 7)^2 / 9 + 1 / {layers} + ("{act}" == "tanh")'
LOSS = f"""awk 'BEGIN {{ print "loss=" {FORMULA} }}'"""
QUIET: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def tune(script: str | None, *flags: str, out: str = "study") -> list[str]:
    Path("space.json").write_text(json.dumps(SPACE))
    command = ["--", "sh", "-c", script] if script else []
    return [*JTC, "tune", "--space=space.json", "--target=loss:min", f"--out={out}", *flags, *command]


def rows(out: str = "study") -> list[dict[str, str]]:
    with contextlib.suppress(FileNotFoundError), Path(out, "trials.csv").open(newline="") as file:
        return list(csv.DictReader(file))
    return []


def lines(name: str) -> list[str]:
    return Path(name).read_text().splitlines() if Path(name).exists() else []


def orphans() -> list[psutil.Process]:
    """Whatever still runs in this benchmark's own folder, after a few seconds' grace."""
    for _ in range(100):
        inside = [found for found in psutil.process_iter(["cwd"]) if found.info["cwd"] == str(Path.cwd())]
        if not (left := [found for found in inside if found.pid != os.getpid()]):
            break
        time.sleep(0.05)
    return left


def measured(process: subprocess.Popen[Any]) -> str:
    """Waits for it. The figures take in its children, and the memory is that of the largest."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return f"{usage.ru_utime + usage.ru_stime:.2f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB"


def kills(count: int = 200, workers: int = 4) -> None:
    """The loss is constant, so the model stays idle and more of the kills fall on a write."""
    steps = "for n in 1 2 3; do sleep 0.03; echo epoch=$n loss=1; done"
    script = f"echo $JTC_TRIAL >> runs; {steps}; echo loss=1 echoed={{x}} stamp=$$"
    curves: dict[int, dict[int, float]] = {}
    chance, tally = random.Random(0), collections.Counter[str]()
    recorded: dict[int, tuple[Trial, int]] = {}  # With how often the trial had run by then.
    while (total := sum(tally[victim] for victim in ("tuner", "group", "every process", "worker"))) < count:
        started = len(lines("runs"))
        tuner = subprocess.Popen(
            tune(script, "--budget=100000", "--steps=epoch:3", f"--workers={workers}"),
            start_new_session=True,
            **QUIET,
        )
        if chance.random() < 0.15:
            time.sleep(chance.uniform(0, 1.5))  # While it starts.
        else:
            while len(lines("runs")) == started:
                assert tuner.poll() is None
                time.sleep(0.01)
            time.sleep(chance.uniform(0, 0.6))
            if total + 1 < count and (supervisors := psutil.Process(tuner.pid).children()):
                with contextlib.suppress(psutil.NoSuchProcess):
                    chance.choice(supervisors).kill()
                    tally["worker"] += 1
            time.sleep(chance.uniform(0, 0.6))
        victim = chance.choice(["tuner", "group", "every process"])
        others = psutil.Process(tuner.pid).children(recursive=True) if victim == "every process" else []
        (os.killpg if victim == "group" else os.kill)(tuner.pid, signal.SIGKILL)
        for process in others:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        tuner.wait()
        tally.update({victim: 1, "orphans": len(orphans())})
        if table := rows():
            tally["torn rows"] += sum(None in row.values() for row in table)
            with SharedStore("study") as store:
                ended = {record.number: record for record in store.all_trials() if record.has_ended}
                kept = {record.number: record.curve for record in store.all_trials()}
                # A trial that runs again draws its curve again, from the first step.
                tally["lost steps"] += sum(
                    bool(curve) and not kept[number] for number, curve in curves.items()
                )
                tally["lost steps"] += sum(x.state == "done" and len(x.curve) < 3 for x in ended.values())
                curves = kept
                tally["left running"] += sum(record.state == "running" for record in store.all_trials())
            runs = collections.Counter(map(int, lines("runs")))
            tally["lost or changed"] += sum(
                ended.get(number) != kept for number, (kept, _) in recorded.items()
            )
            tally["lost or changed"] += sum(
                row["state"] != "running" and int(row["trial"]) not in ended for row in table
            )
            recorded = {number: (record, runs[number]) for number, record in ended.items()} | recorded

    subprocess.run(
        tune(script, f"--budget={len(rows()) + 2 * workers}", "--steps=epoch:3", f"--workers={workers}"),
        check=True,
        **QUIET,
    )
    table, runs = rows(), collections.Counter(map(int, lines("runs")))
    tally["left running"] += sum(row["state"] == "running" for row in table)
    tally["recorded twice"] = len(table) - len({tuple(map(row.get, SPACE)) for row in table})
    tally["mixed up"] = sum(
        row["state"] == "done" and float(row["x"]) != float(row["echoed"]) for row in table
    )
    tally["run again once recorded"] = sum(runs[number] > times for number, (_, times) in recorded.items())
    tally["failed as lost too often"] = sum(row["state"] == "failed" for row in table)
    print(f"{len(table)} trials, {runs.total() - len(runs)} repeated runs; {dict(tally)}")


def disk() -> None:
    """A real file system of 512 KiB fills up, in a private mount namespace."""
    if "JTC_PRIVATE_MOUNTS" not in os.environ:
        command = ["unshare", "--map-root-user", "--mount", sys.executable, __file__, "disk"]
        return subprocess.run(command, env=os.environ | {"JTC_PRIVATE_MOUNTS": "1"}).check_returncode()
    Path("small").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=512k", "none", "small"], check=True)
    for trial in (0, 5, 11):
        fill = f"[ $JTC_TRIAL = {trial} ] && mkdir filled{trial} && cat /dev/zero > small/filler"
        command = tune(f"{fill}; sleep 0.2; echo loss=1", "--budget=20", "--workers=3", out="small/study")
        stopped = subprocess.run(command, capture_output=True, text=True)
        done, left = [row for row in rows("small/study") if row["state"] == "done"], orphans()
        Path("small/filler").unlink()
        subprocess.run(command, check=True, **QUIET)
        final = rows("small/study")
        assert stopped.returncode and "Traceback" not in stopped.stderr and not left
        assert all(row in final for row in done) and [row["state"] for row in final] == ["done"] * 20
        print(f"Full at trial {trial}, and resumed to 20 done. {stopped.stderr.splitlines()[-1]}")
        shutil.rmtree("small/study")
    return subprocess.run(["umount", "small"]).check_returncode()


def crowd(rounds: int = 3) -> None:
    def ask_and_tell(_: int) -> list[tuple[int, float]]:
        told = []
        for _ in range(rounds):
            for line in subprocess.check_output([*JTC, "ask", "study", "--count=3"], text=True).splitlines():
                trial = json.loads(line)
                told.append((trial["trial"], trial["params"]["x"]))
                values = [f"--trial={told[-1][0]}", "loss=1", f"echoed={told[-1][1]}"]
                subprocess.run([*JTC, "tell", "study", *values], check=True, **QUIET)
            subprocess.run([*JTC, "status", "study", "--brief"], check=True, **QUIET)
        return told

    subprocess.run(tune(None), check=True, **QUIET)
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        told = [pair for part in pool.map(ask_and_tell, range(8)) for pair in part]
    kept = {(int(row["trial"]), float(row["echoed"])) for row in rows() if row["x"] == row["echoed"]}
    twice = len(told) - len({tuple(map(row.get, SPACE)) for row in rows()})
    print(f"{len(told)} trials asked and told: {twice} given twice, {len(set(told) - kept)} writes lost")


def busy(budget: int = 96, workers: int = 8) -> None:
    """From the first trial's start to the last one's. After that, no budget is left to keep a worker busy."""
    chance = random.Random(0)
    Path("sleeps").write_text("".join(f"{chance.uniform(5, 15):.2f}\n" for _ in range(budget)))
    now = "$(date +%s.%N)"
    sleep = f"start={now}; sleep $(sed -n $((JTC_TRIAL + 1))p sleeps); echo $start {now} >> spans"
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(Path("programs").absolute())}
    for cache in ("empty", "filled"):
        command = tune(f"{sleep}; {LOSS}", f"--budget={budget}", f"--workers={workers}", out=cache)
        cost = measured(subprocess.Popen(command, env=environment, **QUIET))
        starts, ends = np.loadtxt("spans").T
        shares = [
            np.sum(np.minimum(ends, until) - starts) / (until - min(starts)) / workers
            for until in (max(starts), max(ends))
        ]
        print(f"Compilation cache {cache}: busy {shares[0]:.1%}, {shares[1]:.1%} to the end; {cost}")
        Path("spans").unlink()


def status() -> None:
    chance = random.Random(0)
    for count in (1_000, 10_000):
        subprocess.run(tune(None, out=str(count)), check=True, **QUIET)
        with Database(Path(str(count)), create=False) as database, database.transaction(write=True):
            for number in range(count):
                params = {"x": chance.uniform(-2, 2), "rate": 10 ** chance.uniform(-5, -1)}
                params |= {"layers": chance.randint(1, 8), "act": chance.choice(["relu", "gelu", "tanh"])}
                database.put(
                    Trial(
                        (),
                        "done",
                        {"loss": (params["x"] - 1) ** 2 + chance.random()},
                        number=number,
                        params=params,
                    )
                )
        for arguments in (["status", "--brief"], ["status"], ["tell", "--trial=0", "--force", "loss=1"]):
            start = time.perf_counter()
            process = subprocess.Popen(
                [*JTC, arguments[0], str(count), *arguments[1:]],
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            process.stdout.readline()
            first, cost = time.perf_counter() - start, measured(process)
            times = f"prints in {first:.2f} s, ends in {time.perf_counter() - start:.2f} s"
            print(f"{count:,} trials, {' '.join(arguments[:2])}: {times}; {cost}")


def flood() -> None:
    sources = {"lines": "yes 'a line of a log'", "reports": "yes 'step=1 loss=9.0'"}
    sources |= {"no newline": "cat /dev/zero", "random bytes": "cat /dev/urandom"}
    for name, source in sources.items():
        for size in (10**6, 10**9):
            peak = "echo peak=$(awk '/VmHWM/ { print $2 }' /proc/$PPID/status)"
            script = f"{source} | head -c {size}; echo; echo loss=0.5; {peak}"
            cost = measured(subprocess.Popen(tune(script, "--budget=1"), **QUIET))
            [row] = rows()
            supervisor = f"supervisor {float(row['peak']) / 1024:.0f} MB"
            assert row["loss"] == "0.5" and Path("study/logs/0.log").stat().st_size > size
            print(f"{name}, {size:,} bytes: {float(row['seconds']):.1f} s, {supervisor}; {cost}")
            shutil.rmtree("study")


if __name__ == "__main__":
    for part in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            {check.__name__: check for check in (kills, disk, crowd, busy, status, flood)}[part]()
