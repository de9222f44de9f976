"""The time and memory of `jtc complete` from a cold start, and of reading long tables. Needs `JTC_DATA_DIR`.

python benchmarks/tables.py
"""

import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jtc import tables

if __name__ == "__main__":
    header, *rows = Path(os.environ["JTC_DATA_DIR"], "grids/nasbench201_cifar10.csv").read_text().splitlines()
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sweep.csv")
        path.write_text("\n".join([header, *random.sample(rows, 300)]))
        command = [sys.executable, "-c", "from jtc.cli import main; main()", "complete", path]
        start = time.perf_counter()
        subprocess.run(
            [*command, "--target=test_accuracy", f"--out={folder}"], check=True, capture_output=True
        )
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
        print(f"NAS-Bench-201 from 300 rows: {time.perf_counter() - start:.0f} s, peak {peak:.2f} GB")

        for count in (10_000, 100_000):
            path.write_text("\n".join([header, *random.choices(rows, k=count)]))
            start = time.perf_counter()
            tables.read(path, "test_accuracy")
            print(f"Reading {count:,} rows: {time.perf_counter() - start:.2f} s")
