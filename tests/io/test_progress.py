import sys

import pytest

from jtc.io import progress


@pytest.fixture
def printed(monkeypatch, capsys):
    """What a job of 1,000 steps, of a second each, prints."""

    def run(is_terminal, **options):
        now = 0
        monkeypatch.setattr(progress, "monotonic", lambda: now)
        monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
        with progress.Bar("Training", 1000, **options) as bar:
            while (now := now + 1) < 1000:
                bar.update()
            bar.update(note="Best: 3")
        return capsys.readouterr().err

    return run


def test_a_log_gets_a_few_plain_lines(printed):
    lines = [f"Training: {n} of 1,000 in {n} s." for n in (10, 20, 40, 80, 160, 320, 640)]
    assert printed(False, shown=True, leave=False).split("\n") == [*lines, ""]
    assert printed(False, shown=True, leave=True).endswith("1,000 of 1,000 in 1,000 s. Best: 3\n")


def test_a_terminal_gets_a_bar_alone(printed):
    text = printed(True, shown=True, leave=True)
    assert "\rTraining: 100%|" in text and "of 1,000" not in text


@pytest.mark.parametrize("is_terminal", [False, True])
def test_nothing_is_printed_unless_it_is_shown(printed, is_terminal):
    assert printed(is_terminal, shown=False, leave=True) == ""
