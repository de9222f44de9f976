import os
import subprocess
import sys

import pytest

# A command that compiles two programs. A limit on the size of files stands for a full disk.
PROGRAM = """
import sys, jtc.cli.suggest

def command(*_):
    import jax
    def double(number): return 2 * number
    def square(number): return number * number
    if sys.argv[1:]:
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
    print(jax.jit(double)(3), jax.jit(square)(3))

jtc.cli.suggest.run = command
jtc.cli.main(["suggest", "table.csv"])
"""


def run(cache, *limit):
    """Returns the warnings."""
    environment = {
        **os.environ,
        "JAX_COMPILATION_CACHE_DIR": str(cache),
        "JAX_COMPILATION_CACHE_MAX_SIZE": str(2**20),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    command = [sys.executable, "-B", "-c", PROGRAM, *limit]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "6 9\n"), done.stderr
    return [line for line in done.stderr.splitlines() if "warning" in line.lower()]


def entries(cache):
    return sorted((file.name.split("-")[0], file.name.split("-")[-1]) for file in cache.glob("jit_*"))


WHOLE = [("jit_double", "atime"), ("jit_double", "cache"), ("jit_square", "atime"), ("jit_square", "cache")]


def test_a_full_disk_leaves_no_damage(tmp_path):
    pytest.importorskip("resource")
    [warning] = run(tmp_path, "100")
    assert "compiled again" in warning and not entries(tmp_path)


def test_a_damaged_cache_heals(tmp_path):
    assert not run(tmp_path)
    [program] = tmp_path.glob("jit_double-*-cache")
    program.write_bytes(program.read_bytes()[:100])
    (tmp_path / "other-0-cache").write_bytes(b"without its access time")
    (tmp_path / "sound-0-cache").write_bytes(b"of another program")
    (tmp_path / "sound-0-atime").write_bytes(bytes(8))
    assert len(run(tmp_path)) == 1
    assert not run(tmp_path)
    assert entries(tmp_path) == WHOLE
    assert program.stat().st_size > 100 and (tmp_path / "sound-0-cache").exists()


def test_a_folder_that_cannot_be_written_stops_nothing(tmp_path):
    (tmp_path / "file").touch()
    [warning] = run(tmp_path / "file/cache")
    assert "compiled again" in warning
