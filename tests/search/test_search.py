import collections
import math
import signal
import subprocess
import sys

import jax
import numpy as np
import pytest
from sklearn.svm import SVC

import jtc

SPACE = {"x": list(range(9)), "y": list(range(8)), "z": list(range(6))}
SMALL = {"depth": [2, 4, None], "rate": [0.01, 0.1]}


def bowl(params):
    return -((params["x"] - 6) ** 2) - 2 * (params["y"] - 2) ** 2 - (params["z"] - 3) ** 2


def cells(asked):
    return [tuple(params.values()) for params in asked]


@pytest.mark.parametrize("maximize", [True, False])
def test_the_best_of_432_cells_is_found_in_25_evaluations(maximize):
    sign = 1 if maximize else -1
    search = jtc.optimize(lambda params: sign * bowl(params), SPACE, 25, maximize=maximize, progress=False)
    assert (search.best_params, search.best_value) == ({"x": 6, "y": 2, "z": 3}, 0)
    assert len(set(cells(params for params, _ in search.results))) == 25


def test_the_first_design_is_balanced_and_seeded():
    asked = jtc.Search(SPACE, seed=3).ask(18)
    for name, levels in SPACE.items():
        counts = collections.Counter(params[name] for params in asked)
        assert len(counts) == len(levels) and max(counts.values()) - min(counts.values()) <= 1
    assert asked == jtc.Search(SPACE, seed=3).ask(18) != jtc.Search(SPACE, seed=4).ask(18)


@pytest.mark.parametrize("strategy", ["best", "map", "paper"])
def test_every_allowed_cell_is_offered_once(strategy):
    def allowed(params):
        return sum(params.values()) % 14 == 5

    search, offered = jtc.Search(SPACE, strategy=strategy, where=allowed, initial=8), []
    random, running = np.random.default_rng(0), []
    while asked := search.ask(int(random.integers(1, 6))):
        offered += asked
        running += asked
        while len(running) > 2:
            params = running.pop(random.integers(len(running)))
            search.tell(params, bowl(params) if random.random() < 0.9 else None)
    assert sorted(cells(offered)) == [cell for cell in np.ndindex(9, 8, 6) if sum(cell) % 14 == 5]


def test_the_map_strategy_gives_a_better_map_than_the_search_for_the_best():
    def wavy(params):
        return math.sin(params["x"] / 1.5) * params["y"] / 4 + params["z"] / 3

    truth = np.reshape([wavy(dict(zip("xyz", cell, strict=True))) for cell in np.ndindex(9, 8, 6)], (9, 8, 6))

    def error(strategy, seed):
        search = jtc.optimize(wavy, SPACE, 32, strategy=strategy, seed=seed, progress=False)
        return np.abs(search.completion.values - truth).mean()

    best, whole = (np.mean([error(strategy, seed) for seed in range(5)]) for strategy in ("best", "map"))
    assert whole < 0.8 * best


def test_failures_never_win_and_steer_the_search_away():
    def fragile(params):
        if params["z"] == 5:
            raise MemoryError("too large")
        return math.nan if params["z"] == 4 else bowl(params)

    search = jtc.optimize(fragile, SPACE, 32, progress=False)
    failed = [math.isnan(value) for _, value in search.results]
    assert any(failed) and np.mean(failed[10:]) < 0.2
    assert search.best_value >= -2
    assert np.isfinite(search.completion.values).all()
    with pytest.raises(jtc.InputError, match=r"All 3 evaluations failed\. The first: KeyError"):
        jtc.optimize(lambda params: params["typo"], SPACE, 3, progress=False)


def test_levels_are_any_objects_and_survive_a_journal(tmp_path):
    def space():
        return {"a": [1, 1.0, True, None], "b": [(8, 4), {"w": 2}, SVC(C=2), np.tanh]}

    with jtc.Search(space(), journal=tmp_path / "j", initial=16) as search:
        for value, params in enumerate(search.ask(99)):
            search.tell(params, value)
    assert len({repr(params) for params, _ in search.results}) == 16
    with jtc.Search(space(), journal=tmp_path / "j") as again:
        assert repr(again.results) == repr(search.results) and again.ask() == []


def test_a_warm_start():
    random = np.random.default_rng(0)
    earlier = [{name: int(random.choice(levels)) for name, levels in SPACE.items()} for _ in range(28)]
    asked = jtc.Search(SPACE, results=[(params, bowl(params)) for params in earlier]).ask(3)
    assert max(map(bowl, asked)) >= -2 and not set(cells(asked)) & set(cells(earlier))
    history = [[(params, 100 - 3 * bowl(params)) for params in earlier]]
    assert (
        jtc.optimize(lambda p: -bowl(p), SPACE, 4, maximize=False, history=history, progress=False).best_value
        <= 3
    )


def test_a_vast_grid_with_a_long_axis():
    space = {"long": range(5000), **{f"a{axis}": range(10) for axis in range(8)}}
    search = jtc.optimize(lambda params: params["long"] / 500 + params["a0"], space, 22, progress=False)
    assert search.best_value > 18.5


def test_a_killed_search_resumes(tmp_path):
    program = f"""
import os, signal, jtc
search = jtc.Search({SMALL}, journal={str(tmp_path / "j")!r})
first, second, third = search.ask(3)
search.tell(second, 0.5)
print([first, third], flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""
    killed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert killed.returncode == -signal.SIGKILL
    with (tmp_path / "j").open("a") as file:
        file.write('{"cell": [0, ')
    evaluated = []
    search = jtc.optimize(
        lambda params: evaluated.append(params) or 0.1, SMALL, 9, journal=tmp_path / "j", progress=False
    )
    assert str(evaluated[:2]) == killed.stdout.strip()
    assert len(evaluated) == 5 and search.best_value == 0.5 and search.best_params not in evaluated


def test_a_journal_has_one_writer_and_one_grid(tmp_path):
    with jtc.Search(SMALL, journal=tmp_path / "j") as search:
        search.tell(search.ask()[0], 1.0)
        with pytest.raises(jtc.InputError, match="another writer"):
            jtc.Search(SMALL, journal=tmp_path / "j")
    before = (tmp_path / "j").read_bytes()
    with pytest.raises(jtc.InputError, match="differs in: grid"):
        jtc.Search({**SMALL, "rate": [0.1, 0.01]}, journal=tmp_path / "j")
    assert (tmp_path / "j").read_bytes() == before


def test_mistakes_are_named():
    search = jtc.Search(SMALL)
    assert search.best_params is None and search.best_value is None
    for mistake, message in [
        (lambda: search.tell({"depth": 3, "rate": 0.1}, 1), "no level 3"),
        (lambda: search.tell({"depth": 2, "rate": 0.1}, "0.9"), "one number"),
        (lambda: search.ask(-1), "n must be"),
        (lambda: search.completion, "no successful result"),
        (lambda: jtc.Search(SMALL, strategy="bset"), "Did you mean best"),
    ]:
        with pytest.raises(jtc.InputError, match=message):
            mistake()


def test_double_precision_mode_changes_no_choice():
    def tried():
        space = {"a": range(5), "b": range(4), "c": range(3)}
        return jtc.optimize(lambda params: sum(params.values()), space, 7, progress=False).results

    single = tried()
    with jax.enable_x64(True):
        assert tried() == single
