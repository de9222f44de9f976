"""What the last release's user docs show still works. freeze_examples.py collected it in examples.json."""

import json
import pkgutil
import re
import shlex
from pathlib import Path

import pytest

from jtc import cli
from jtc.cli import configs

from . import freeze_examples

ROOT = Path(__file__).parents[2]
RELEASE = json.loads(Path(__file__).with_name("examples.json").read_text(encoding="utf-8"))
TODAY = freeze_examples.examples(ROOT)
# Each page, command, flag or name that was broken on purpose, with words of its upgrade step in CHANGELOG.md.
BREAKS: dict[str, str] = {}


def cases(examples):
    broken = pytest.mark.xfail(strict=True, reason="CHANGELOG.md has the upgrade step")
    return [pytest.param(example, marks=[broken] if example in BREAKS else []) for example in examples]


def test_every_break_is_in_the_changelog():
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert not [example for example, step in BREAKS.items() if step not in changelog]


@pytest.mark.parametrize("page", cases(RELEASE["python"]))
def test_a_pages_code_still_runs(page, tmp_path, monkeypatch):
    released = RELEASE["python"][page]
    if any(blocks[: len(released)] == released for blocks in TODAY["python"].values()):
        return  # tests/test_docs.py runs the very same code.
    monkeypatch.chdir(tmp_path)
    exec("\n".join(released), {})


@pytest.mark.parametrize("command", cases(sorted({*RELEASE["commands"], *TODAY["commands"]})))
def test_a_command_parses_and_its_config_loads(command, monkeypatch):
    """Most would run for long, or need the reader's own files. Today's manual is checked here too."""
    parsed, execute = [], cli.execute
    monkeypatch.setattr(cli, "execute", lambda name, add, _, words: execute(name, add, parsed.append, words))
    monkeypatch.chdir(ROOT)
    cli.main(shlex.split(command))
    [given] = parsed
    if "--config=" in command:
        configs.load(given.config, given.overrides, "configs" if command.startswith("run ") else "data")


@pytest.mark.parametrize("flag", cases(RELEASE["flags"]))
def test_a_flag_is_still_offered(flag, capsys):
    for command in ("complete", "suggest", "tune", "generate"):
        cli.main([command, "--help"])
    assert flag in re.findall(r"--[\w-]+", capsys.readouterr().out)


@pytest.mark.parametrize("name", cases(sorted({*RELEASE["names"], *TODAY["names"]})))
def test_a_name_still_imports(name):
    pkgutil.resolve_name(name)
