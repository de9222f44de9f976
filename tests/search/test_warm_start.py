import optuna
import pytest

import jtc
from jtc import Float

OLD = {"x": Float(0, 1), "y": Float(0, 1), "dropped": ["a", "b"]}
NEW = {"x": Float(0.2, 2), "y": Float(0, 1), "added": [1, 2]}


def loss(params):
    return (params["x"] - 0.8) ** 2 + (params["y"] - 0.15) ** 2


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    search = jtc.optimize(loss, OLD, 20, maximize=False, journal=folder / "j", progress=False)
    study = optuna.create_study()
    for params, value in search.results:
        ranges = {name: optuna.distributions.FloatDistribution(0, 1) for name in "xy"}
        study.add_trial(
            optuna.create_trial(
                params={name: params[name] for name in "xy"}, distributions=ranges, value=value
            )
        )
    rows = [f"{x},{y},{loss({'x': x, 'y': y})}" for x in (0, 0.4, 0.8, 1) for y in (0, 0.15, 0.5, 1)]
    (folder / "t.csv").write_text("\n".join(["x,y,loss", *rows]))
    return {
        "search": search,
        "pairs": search.results,
        "journal": folder / "j",
        "study": study,
        "table": folder / "t.csv",
    }


@pytest.mark.parametrize("kind", ["search", "pairs", "journal", "study", "table"])
def test_earlier_work_on_another_space_guides_a_search_and_never_wins(sources, kind):
    with pytest.warns(UserWarning, match="outside the space"):
        search = jtc.optimize(
            lambda params: 5 + loss(params),
            NEW,
            5,
            objectives={"loss": "min"},
            warm_start=sources[kind],
            progress=False,
        )
    assert len(search.results) == 5 and 5 <= search.best_value < 5.005
    # It may well explore beyond x = 1, which is new.
    assert max(result["loss"] for params, result in search.results[2:] if params["x"] <= 1) < 5.5


def test_a_source_that_has_nothing_to_do_with_the_search_is_refused():
    for source, message in [
        ([({"z": 1}, 0.5)], "none of the parameters"),
        ([({"x": 0.5, "y": 0.5}, {"other": 1})], "has the objective 'value'"),
        (3, "warm_start is a search"),
    ]:
        with pytest.raises(jtc.InputError, match=message):
            jtc.Search(NEW, warm_start=source)


@pytest.mark.parametrize("kind", ["search", "study", "table"])
def test_earlier_work_that_minimised_is_not_maximised_by_default(sources, kind):
    source = jtc.tables.read(sources[kind], "loss") if kind == "table" else sources[kind]
    with pytest.raises(jtc.InputError, match=r"seeks the lowest.* maximize=False"):
        jtc.Search(OLD, warm_start=source)
    [first] = jtc.Search(OLD, warm_start=source, maximize=False).ask()
    assert loss(first) < 0.01


def test_a_folder_with_the_opposite_direction_is_refused(tmp_path):
    told = [({"x": 0.8, "y": 0.1, "dropped": "a"}, {"wear": 0.1, "life": 2})]
    jtc.Search(OLD, objectives={"wear": "min", "life": "max"}, study=tmp_path, results=told).close()
    with pytest.raises(jtc.InputError, match="seeks the highest life"):
        jtc.Search(OLD, objectives={"wear": "min", "life": "min"}, warm_start=tmp_path)
