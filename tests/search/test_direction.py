"""A direction that was stated once holds for every later question."""

import pytest

import jtc
from jtc.cli import main

SPACE = {"a": [1, 2, 3], "b": [1, 2]}
RESULTS = [({"a": a, "b": b}, float(a + 3 * b)) for a in (1, 2, 3) for b in (1, 2)]
LOWEST, HIGHEST = [RESULTS[0]], [RESULTS[-1]]


@pytest.mark.parametrize("goal", [{"maximize": False}, {"objectives": {"accuracy": "min"}}])
def test_the_top_of_a_search_that_minimises_is_its_lowest(goal, tmp_path):
    completion = jtc.Search(SPACE, results=RESULTS, **goal).completion
    completion.save(tmp_path / "saved.jtc")
    for result in (completion, jtc.load(tmp_path / "saved.jtc")):
        assert result.top(1) == LOWEST and result.top(1, maximize=True) == HIGHEST


def test_a_name_never_overrules_a_stated_direction():
    search = jtc.Search(SPACE, results=RESULTS, objectives={"loss": "max"})
    assert search.completion.top(1) == HIGHEST == [(search.best_params, search.best_value)]


def test_the_completion_that_a_command_saves_keeps_its_direction(tmp_path):
    rows = (f"{params['a']},{params['b']},{value}\n" for params, value in RESULTS)
    (tmp_path / "runs.csv").write_text("a,b,wear\n" + "".join(rows))
    main(
        [
            "complete",
            str(tmp_path / "runs.csv"),
            "--target=wear:min",
            "--axes=a,b",
            f"--out={tmp_path / 'out'}",
        ]
    )
    assert jtc.load(tmp_path / "out/completion.jtc").top(1) == LOWEST


@pytest.mark.parametrize("maximize", [None, -1, "min"])
def test_a_direction_that_is_neither_true_nor_false_is_refused(maximize):
    with pytest.raises(jtc.InputError, match="maximize must be True or False"):
        jtc.Search(SPACE, maximize=maximize)
