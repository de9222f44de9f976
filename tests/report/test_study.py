"""A report on a study ranks its trials as `jtc status` does."""

import itertools
import re

import pytest

import jtc
from jtc.cli import main

SPACE = {"width": [1, 2, 3, 4, 5], "epochs": [1, 10]}


@pytest.mark.parametrize(("most", "best"), [(3, ["3", "2", "1"]), (0, [])])
def test_the_best_is_within_the_limits_and_at_full_fidelity(most, best, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")  # The commands set it, and this puts it back.
    told = [
        ({"width": width, "epochs": epochs}, {"score": width + 1 / epochs, "size": width})
        for width, epochs in itertools.product([1, 2, 3, 5], [1, 10])
    ]
    goal = {"objectives": {"score": "max"}, "limits": {"size": (None, most)}, "fidelity": "epochs"}
    jtc.Search(SPACE, study=tmp_path / "study", results=told, **goal).close()

    main(["status", str(tmp_path / "study"), "--brief"])
    listed = [
        line.split()[-2:] for line in capsys.readouterr().out.partition("Best measured:")[2].splitlines()[2:]
    ]
    assert listed == [[width, "10"] for width in best]
    main(["complete", str(tmp_path / "study"), f"--out={tmp_path}"])
    measured = capsys.readouterr().out.partition("Best measured:")[2].partition("Best choices")[0]
    assert [[*row] for row in re.findall(r"(?m)^\| (\d) +\| (\d+)", measured)] == listed

    page = (tmp_path / "report.html").read_text()
    assert re.findall(r'"best":"([^"]*)"', page) == ["3.1" if best else "not known"]
    assert ("No run has finished within the limits" in page) == (not best)
