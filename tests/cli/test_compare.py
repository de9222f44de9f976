import csv
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from jtc.cli import main

FIXTURES = Path(__file__).parent.parent / "fixtures"
CONFIG = f"--config={FIXTURES / 'experiment_config.py'}"
UNTRAINED = ['--config.model={"name": "naive"}']


@pytest.fixture(autouse=True)
def _beside_the_tensors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("sweep_first.npy", "sweep_second.npy"):
        shutil.copy(FIXTURES / name, name)
    # These tests read the tables alone, and a figure takes longer than the runs.
    monkeypatch.setattr("jtc.report.figures.results_figure", lambda *_: None)


def run(workdir, *flags):
    main(["run", CONFIG, *flags, f"--workdir={workdir}"])


def stored(workdir, name="finished_experiment"):
    """A work folder with a journal of the first release."""
    Path(workdir).mkdir()
    return Path(shutil.copy(FIXTURES / f"{name}_format_1.jsonl", f"{workdir}/journal.jsonl"))


def errors(workdir, model):
    with Path(workdir, "results.csv").open() as file:
        rows = [
            row for row in csv.DictReader(file) if (row["tensor"], row["model"]) == ("sweep_first", model)
        ]
    return np.array([float(row["mae"]) for row in rows])


def expected_line(scores, baseline):
    low, high = stats.ttest_rel(scores, baseline).confidence_interval()
    wins = f"{np.sum(scores < baseline)} of {len(scores)}"
    return f"{np.mean(scores - baseline):+.4f} | {low:+.4f} to {high:+.4f} | {wins}"


def printed(capsys):
    return re.sub(" +", " ", capsys.readouterr().out)


def test_a_finished_run_is_reported_again_against_another_baseline(capsys):
    journal = stored("old")
    before = journal.read_bytes()
    run("old")
    assert "against cpds, rank 1," in printed(capsys)
    run("old", "--config.baseline=median")
    line = expected_line(errors("old", "tensemble_cpds_median"), errors("old", "median"))
    assert f"| sweep_first | tensemble_cpds_median, rank 1+2 | {line}" in printed(capsys)
    assert "Geometric mean ratio" in Path("old/results.md").read_text()
    assert journal.read_bytes() == before


def test_a_wrong_baseline_is_refused_before_anything_is_written():
    with pytest.raises(SystemExit, match=r"'cdp' is not among the methods. Choose from:\n  cpds, rank 1\n"):
        run("new", "--config.baseline=cdp")
    assert not Path("new").exists()


def test_methods_meet_their_namesakes_or_else_the_baseline(capsys):
    stored("old")
    run("new", *UNTRAINED)
    main(["compare", "old", "new"])
    text = printed(capsys)
    assert "| B: median | A: median | +0.0000 | - | 0 of 2, 2 tied | 1.000 | same |" in text
    assert "| B: naive | A: cpds, rank 1 |" in text
    assert [*Path("old").iterdir()] == [Path("old/journal.jsonl")]
    main(["compare", "old", "new", "--baseline=median"])
    assert f"| B: naive | {expected_line(errors('new', 'naive'), errors('new', 'median'))}" in printed(capsys)


def test_only_shared_seeds_are_paired(capsys):
    run("a", *UNTRAINED, "--config.seeds=5")
    run("b", *UNTRAINED, "--config.seeds=4", "--config.first_seed=2")
    main(["compare", "a", "b", "--baseline=median"])
    text = printed(capsys)
    assert "Seeds in both: 3, of A's 5 and B's 4" in text
    assert f"| B: naive | {expected_line(errors('b', 'naive')[:3], errors('a', 'median')[2:])}" in text


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--config.fractions=(0.4,)", r"fractions: \[0.5\] against \[0.4\]"),
        ("--config.tensors=('sweep_first.npy',)", "their tensors"),
        ("--config.design=balanced", r"designs: \['random'\] against \['balanced'\]"),
        ("--config.score_on=all", "scored cells"),
        ("--config.first_seed=2", "share no seed.*0 to 1 in old, and 2 to 3 in new"),
        (
            "--config.history=('sweep_first.npy','sweep_second.npy') --config.history_fractions=(0.5,)",
            "history",
        ),
    ],
)
def test_runs_on_other_cells_are_refused(flags, cause):
    stored("old")
    run("new", *UNTRAINED, *flags.split())
    with pytest.raises(SystemExit, match=cause):
        main(["compare", "old", "new"])


def test_other_values_and_other_draws_are_refused():
    run("a", *UNTRAINED)
    np.save("sweep_second.npy", 2 * np.load("sweep_second.npy"))
    run("b", *UNTRAINED)
    with pytest.raises(SystemExit, match="the values of sweep_second"):
        main(["compare", "a", "b"])
    journal = Path("a/journal.jsonl").read_text()
    fingerprint = json.loads(journal.splitlines()[1])["cells"][1]["fingerprint"]
    Path("b/journal.jsonl").write_text(journal.replace(fingerprint, "other", 1))
    with pytest.raises(SystemExit, match="the cells of sweep_first that seed 1 observed"):
        main(["compare", "a", "b"])


def test_what_is_no_finished_run_on_tensors_is_named():
    stored("old")
    for folder, kind in {"cut": "experiment_sweep", "graph": "graph_sweep", "search": "search"}.items():
        stored(folder, f"journal_{kind}")
    causes = {"cut": "not finished: 2 of its 4", "graph": "a graph's sweep", "search": "not the work folder"}
    for folder, cause in {**causes, "absent": "no journal.jsonl"}.items():
        with pytest.raises(SystemExit, match=f"{folder} (is|has) {cause}"):
            main(["compare", "old", folder])
    with pytest.raises(SystemExit, match="old did not record seconds"):
        main(["compare", "old", "old", "--measure=seconds"])


@pytest.mark.parametrize("tensors", [("nas_digits",), ("AND_AND_801", "OR_OR_801")], ids=["own", "paper"])
def test_the_page_for_forks_leads_to_a_paired_result(tensors, repository, request, capsys):
    if tensors != ("nas_digits",):
        request.getfixturevalue("data_dir")
    page = (repository / "docs/forks.md").read_text(encoding="utf-8")
    Path("my_model.py").write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], encoding="utf-8")
    commands = [
        shlex.split(line)[1:] for line in re.findall("^jtc .*", page.replace("\\\n", ""), re.MULTILINE)
    ]
    assert [command[0] for command in commands] == ["run", "run", "run", "compare"]
    shorter = {"--config.seeds": 2, "--config.training.steps": 20, "--config.tensors": tensors}
    for command in commands[len(tensors) > 1 : -1]:  # The first command needs none of the paper's tensors.
        kept = [argument for argument in command if argument.partition("=")[0] not in shorter]
        main([*kept, *(f"{flag}={value}" for flag, value in shorter.items())])
    main(commands[-1])
    assert "against A: ShrunkCPD, rank 3," in printed(capsys)
    results = Path("paper/results.md").read_text(encoding="utf-8").partition("against cpds, rank 3,")[2]
    assert results.count("ShrunkCPD, rank 3") == (3 if len(tensors) > 1 else 1)


def test_a_run_imports_no_slow_library_that_it_does_not_use():
    program = "import sys, jtc.cli; jtc.cli.main(sys.argv[1:]); print(*sys.modules)"
    flags = [CONFIG, *UNTRAINED, "--config.tensors=('sweep_first.npy',)"]
    text = subprocess.check_output([sys.executable, "-c", program, "run", *flags], text=True)
    assert "Holm" in text and "matplotlib" in text.split()
    assert not {"scipy.stats", "flax", "duckdb"} & set(text.split())
