import contextlib
import csv
import json
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from jtc.cli import main


class Desk:
    """A user in an empty folder, whose study is `study`."""

    def __init__(self, capsys):
        self._capsys, self.started = capsys, []

    def jtc(self, *arguments):
        """In this process. Gives what was printed, and raises SystemExit for a mistake."""
        self._capsys.readouterr()
        main(list(map(str, arguments)))
        return self._capsys.readouterr()

    def arguments(self, space, script, *flags):
        """`script` is run by sh, with the parameters as $1, $2 and so on."""
        Path("space.json").write_text(json.dumps(space))
        names = dict.fromkeys(
            name for part in (space if isinstance(space, list) else [space]) for name in part
        )
        command = ["--", "sh", "-c", script, "sh", *(f"{{{name}}}" for name in names)] if script else []
        return ["tune", "--space=space.json", "--target=loss", "--out=study", *flags, *command]

    def tune(self, space, script, *flags):
        return self.jtc(*self.arguments(space, script, *flags))

    def start(self, *arguments, **options):
        """In a process and a group of its own."""
        program = [sys.executable, "-c", "import jtc.cli; jtc.cli.main()", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.started.append(subprocess.Popen(program, start_new_session=True, **(pipes | options)))
        return self.started[-1]

    def rows(self):
        with Path("study/trials.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def column(self, name):
        return [row[name] for row in self.rows()]

    def words(self, name):
        return Path(name).read_text().split() if Path(name).exists() else []

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def living(self, name):
        """Those of the processes listed in this file that still run."""
        found = []
        for pid in self.words(name):
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [pid] * (psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE)
        return found


@pytest.fixture
def desk(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")  # The commands set it, and this puts it back.
    desk = Desk(capsys)
    yield desk
    for process in desk.started:
        process.kill()
        process.communicate()
