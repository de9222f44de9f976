"""What the plain install has, and what works with it alone."""

import ast
import importlib.metadata
import os
import re
import subprocess
import sys
import tomllib

import openpyxl
import pytest

OF_EXTRAS = (
    *("dask", "distributed", "duckdb", "imblearn", "openpyxl", "optuna", "pandas", "psycopg"),
    *("pyoxigraph", "pytz", "sqlglot", "tensorly"),
)
# Runs each argument as a command line, and prints what it exits with.
WITHOUT_EXTRAS = f"""
import shlex, sys
sys.modules.update(dict.fromkeys({OF_EXTRAS}))
import jtc.cli
for line in sys.argv[1:]:
    try:
        jtc.cli.main(shlex.split(line))
    except SystemExit as stop:
        print("EXIT", stop)
"""


def exits(folder, *lines):
    command = [sys.executable, "-c", WITHOUT_EXTRAS, *lines]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return re.findall("(?m)^EXIT (.*)", done.stdout)


def normalised(name):
    return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")


def test_every_imported_package_is_listed(repository):
    project = tomllib.loads((repository / "pyproject.toml").read_text())["project"]
    listed, homes = {*map(normalised, project["dependencies"])}, importlib.metadata.packages_distributions()
    imported = set()
    trees = (ast.parse(file.read_bytes()) for file in repository.glob("jtc/**/*.py"))
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported |= {getattr(node, "module", alias.name).partition(".")[0] for alias in node.names}
    imported -= {"jtc", *sys.stdlib_module_names, *OF_EXTRAS}
    assert "jax" in imported and len(listed) <= 25
    assert {name for name in imported if listed.isdisjoint(map(normalised, homes[name]))} == set()


@pytest.mark.slow
def test_the_main_commands_need_no_extra(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["depth", "width", "loss"])
    for depth, width in [(d, w) for d in range(1, 5) for w in range(1, 5) if (d + w) % 3]:
        book.active.append([depth, width, 1 / depth + 0.13 * width])
    book.save(tmp_path / "runs.xlsx")
    (tmp_path / "space.yaml").write_text("x: [1, 2]")
    assert not exits(
        tmp_path,
        "run --config=nas_cpds --config.seeds=1 --config.model.rank=1 --config.training.steps=2 --workdir=w",
        "complete runs.xlsx --target=loss --out=report",
        "suggest runs.xlsx --target=loss --count=1 --out=next.csv",
        "tune --space=space.yaml --target=loss --budget=2 --out=study -- echo loss={x}",
        "status study",
        "match fit synthetic_awards --solver=als --rank=2 --iterations=1 --out=m.jtc",
        "cardinality fit --help",
    )
    for name in ("report/report.html", "next.csv", "study/trials.csv", "w/figure.png", "m.jtc"):
        assert (tmp_path / name).stat().st_size


@pytest.mark.parametrize(
    ("line", "extra"),
    [
        ("cardinality learn log.csv", "sql"),
        ("generate --config=qc_shop", "sql"),
        ("complete runs.parquet --out=report", "parquet"),
    ],
)
def test_a_missing_extra_is_named(tmp_path, line, extra):
    [message] = exits(tmp_path, line)
    assert f"pip install 'jtc[{extra}]'" in message
