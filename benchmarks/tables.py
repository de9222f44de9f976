"""The time and memory of `jtc complete` with no cache, and of reading long tables. Needs `JTC_DATA_DIR`.

python benchmarks/tables.py [--peer=CHECKOUT]

`--peer` is a checkout of another version of jtc, to time in the same run.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jtc import tables

ROOT = Path(__file__).resolve().parent.parent


def complete(checkout: Path, table: Path, target: str) -> tuple[float, float]:
    """Seconds and gigabytes."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["complete", str(table), f"--target={target}", f"--out={folder}/out"]
        places = {"PYTHONPATH": str(checkout), "JAX_COMPILATION_CACHE_DIR": folder, "XDG_CACHE_HOME": folder}
        start = time.perf_counter()
        command = [sys.executable, "-c", "from jtc.cli import main; main()", *flags]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        _, status, usage = os.wait4(
            subprocess.Popen(command, cwd=folder, env=os.environ | places, **quiet).pid, 0
        )
        if status:
            raise RuntimeError(f"jtc complete failed in {checkout}.")
        return time.perf_counter() - start, usage.ru_maxrss / 2**20


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path)
    peer = parser.parse_args().peer
    checkouts = [ROOT, *([peer.resolve()] if peer else [])]
    case = ROOT / "tests/tables/cases/seed_and_size.csv"
    turns = [[complete(checkout, case, "val_auc") for checkout in checkouts] for _ in range(3)]
    for checkout, runs in zip(checkouts, zip(*turns, strict=True), strict=True):
        seconds, sizes = zip(*runs, strict=True)
        print(f"{case.name} in {checkout.name}: {statistics.median(seconds):.1f} s, {max(sizes):.2f} GB")

    header, *rows = Path(os.environ["JTC_DATA_DIR"], "grids/nasbench201_cifar10.csv").read_text().splitlines()
    random.seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "sweep.csv")
        for count in (300, 3000):
            path.write_text("\n".join([header, *random.sample(rows, count)]))
            seconds, size = complete(ROOT, path, "test_accuracy")
            print(f"NAS-Bench-201 from {count:,} rows: {seconds:.1f} s, {size:.2f} GB")
        for count in (10_000, 100_000):
            path.write_text("\n".join([header, *random.choices(rows, k=count)]))
            times = []
            for _ in range(3):
                start = time.perf_counter()
                tables.read(path, "test_accuracy")
                times.append(time.perf_counter() - start)
            print(f"Reading {count:,} rows: {min(times):.2f} s")
