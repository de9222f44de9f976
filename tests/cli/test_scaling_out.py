import csv
import ipaddress
import os
import socket
import subprocess
import sys
import time

import pytest
from jax._src import clusters

from jtc import InputError
from jtc.experiments import hosts

SWEEP = [
    "--config=nas_cpds",
    "--config.seeds=450",
    "--config.training.steps=20",
    "--config.peers={}",
    "--config.model.rank=(1,2,3,4,5,6,7)",
]


@pytest.fixture(scope="module")
def start(repository):
    def process(workdir, *flags, devices=1, **variables):
        command = [sys.executable, repository / "run.py", *flags, f"--workdir={workdir}"]
        environment = {**os.environ, "JAX_NUM_CPU_DEVICES": str(devices), **variables}
        return subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )

    return process


def finish(process):
    log = process.communicate(timeout=600)[1]
    assert process.returncode == 0, log
    return log


def errors(workdir):
    with (workdir / "results.csv").open() as file:
        return {(row["rank"], row["seed"]): float(row["mae"]) for row in csv.DictReader(file)}


@pytest.mark.slow
def test_four_devices_and_two_processes_agree_with_one_device_and_a_kill_loses_nothing(start, tmp_path):
    def pair():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            cluster = [f"--coordinator=127.0.0.1:{probe.getsockname()[1]}", "--processes=2"]
        return [
            start(tmp_path / f"process_{number}", *SWEEP, *cluster, f"--process_id={number}")
            for number in range(2)
        ]

    for process in [start(tmp_path / str(devices), *SWEEP, devices=devices) for devices in (1, 4)]:
        finish(process)
    assert errors(tmp_path / "4") == pytest.approx(errors(tmp_path / "1"), abs=1e-4)

    # The processes' collectives listen on the address of the host's name.
    if not ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        pytest.skip("the host's name does not resolve to loopback")
    (writer, other), journal = pair(), tmp_path / "process_0/journal.jsonl"
    try:
        while writer.poll() is None and not (journal.exists() and journal.read_text().count("\n") > 1):
            time.sleep(0.01)
        other.kill()
        writer.communicate(timeout=3 * hosts.HEARTBEAT_SECONDS)
    finally:
        for process in (writer, other):
            process.kill()
            process.communicate()
    assert writer.returncode != 0 and not (journal.parent / "results.csv").exists()
    kept = journal.read_text()
    for process in pair():
        finish(process)
    assert journal.read_text().startswith(kept) and not (tmp_path / "process_1").exists()
    assert errors(journal.parent) == pytest.approx(errors(tmp_path / "1"), abs=1e-4)


@pytest.mark.slow
def test_a_second_run_compiles_nothing(start, tmp_path):
    flags = ["--config=nas_cpds", "--config.seeds=1", "--config.training.steps=2", "--config.peers={}"]
    cache = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "cache"), "JAX_EXPLAIN_CACHE_MISSES": "1"}
    cache["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    first, second = (finish(start(tmp_path / name, *flags, **cache)) for name in ("first", "second"))
    assert "PERSISTENT COMPILATION CACHE MISS" in first
    assert "PERSISTENT COMPILATION CACHE MISS" not in second


@pytest.fixture
def joined(monkeypatch):
    """What JAX would be started with. No cluster but Slurm is looked for, and nothing listens."""
    calls = []
    monkeypatch.setattr(clusters.ClusterEnv, "_cluster_types", [clusters.SlurmCluster])
    monkeypatch.setattr("jax.distributed.initialize", lambda *given, **named: calls.append((given, named)))
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    return calls


def test_the_coordinator_listens_only_on_its_address(joined, monkeypatch):
    with pytest.raises(InputError, match="found no cluster"):
        hosts.join("auto", None, None)
    hosts.join("127.0.0.1:7777", 2, 0)
    slurm = {"JOB_ID": "1", "STEP_NODELIST": "localhost", "NTASKS": "4", "PROCID": "3", "LOCALID": "1"}
    for name, value in slurm.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    monkeypatch.setenv("JAX_COORDINATOR_PORT", "7778")
    hosts.join("auto", None, None)
    assert [(given, named["coordinator_bind_address"]) for given, named in joined] == [
        (("127.0.0.1:7777", 2, 0, None), "127.0.0.1:7777"),
        (("localhost:7778", 4, 3, [1]), "localhost:7778"),
    ]
