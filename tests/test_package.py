import os
import subprocess
import sys
import zipfile

import pytest


def test_import_and_help_load_nothing_heavy():
    program = "import sys, jtc, jtc.cli; jtc.cli.main(['--help']); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "generate" in loaded
    assert not loaded & {"jax", "matplotlib", "sklearn"}


@pytest.mark.slow
def test_the_wheel_runs_a_bundled_config_from_any_folder(repository, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=repository, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    (tmp_path / "elsewhere").mkdir()
    program = "import jtc.cli; print(jtc.__file__); jtc.cli.main()"
    printed = subprocess.check_output(
        [sys.executable, "-c", program, "run", "--config=nas_cpds"],
        cwd=tmp_path / "elsewhere",
        env={**os.environ, "PYTHONPATH": str(tmp_path / "site")},
        text=True,
    )
    assert printed.startswith(str(tmp_path / "site"))
    errors = {
        line.split("|")[1].strip(): line.split("|")[2].split()[0]
        for line in printed.splitlines()
        if "±" in line and "|" in line
    }
    assert (
        float(errors["tensemble_cpds_median, rank 1+3+5"])
        < 0.6 * float(errors["median"])
        < float(errors["naive"])
    )
    assert "learning_rate" in printed
    [workdir] = (tmp_path / "elsewhere" / "runs").iterdir()
    assert {"results.csv", "results.md", "config.json", "figure.png"} <= {
        file.name for file in workdir.iterdir()
    }


def test_documented_names_need_only_import_jtc():
    names = "jtc.config.experiment, jtc.report.plots.heat_maps, jtc.observations.sample_stack"
    program = f"import jtc; print(*(function.__name__ for function in ({names})))"
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["experiment", "heat_maps", "sample_stack"]
