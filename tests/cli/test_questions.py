"""A command asks all its questions at once, and what it proposes can be pasted."""

import csv
import io
import itertools
import random
import shlex

import pytest

from jtc.cli import main

TARGET = "Y's value, $raw"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def command(tmp_path):
    """For a table with an unknown direction, a stand-in for a failure and two spellings of a level."""
    draw = random.Random(0)
    cells = itertools.product(["Steel", "Brass", "Oak"], [1, 2, 4, 8])
    rows = [[kind, size, round(draw.uniform(10, 20), 3)] for kind, size in cells]
    rows[3][2], rows[5][0] = -999, "brass"
    with (path := tmp_path / "my runs.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["stock; kind", "size (a, b)", TARGET], *rows])
    return ["complete", str(path), "--target", TARGET, "--model=median", f"--out={tmp_path / 'out'}"]


def test_each_proposed_command_works(command, capsys):
    with pytest.raises(SystemExit) as stopped:
        main(command)
    message = str(stopped.value)
    assert all(question in message for question in ("stand in for a failure", "brass", "Is a higher"))
    proposed = [shlex.split(line)[1:] for line in message.splitlines() if line.startswith("  jtc ")]
    said = []
    for arguments in proposed:
        main(arguments)
        said.append(capsys.readouterr().out)
    assert {f"Higher {TARGET} is better" in output for output in said} == {True, False}
    assert all("Rows with a score: 11 of 12" in output for output in said)


def test_a_terminal_confirms_a_proposal(command, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", Terminal("1\n"))
    monkeypatch.setattr("sys.stderr", Terminal())
    main(command)
    assert f"Higher {TARGET} is better, as you said" in capsys.readouterr().out


def test_enter_stops_with_nothing_written(command, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdin", Terminal("\n"))
    monkeypatch.setattr("sys.stderr", Terminal())
    with pytest.raises(SystemExit, match="1"):
        main(command)
    assert not (tmp_path / "out").exists()
