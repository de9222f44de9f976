import jtc
from jtc.report import plots


def test_plots_take_their_labels_and_lines_from_the_axes():
    runs = {"rate": ["1e-3", "0.10"] * 3, "kind": [*"aabbcc"], "y": [1, 2, 3, 5, 8, 13]}
    table = jtc.tables.read(runs, "y")
    result = jtc.complete(table.observations, "naive", grid=table.grid)

    def drawn(figure):
        return {
            panel.get_xlabel(): (
                [tick.get_text() for tick in panel.get_xticklabels()],
                panel.lines[-1].get_ls(),
            )
            for panel in figure.axes
        }

    assert drawn(plots.main_effects(result)) == {"rate": (["1e-3", "0.10"], "-"), "kind": ([*"abc"], "None")}
    assert drawn(plots.main_effects(result, [["slow", "fast"], [*"xyz"]]))["rate"][0] == ["slow", "fast"]


def test_numbers_beside_none_are_joined_by_a_line():
    grid = jtc.Grid({"depth": [3, 5, None], "kind": ["a", 1]})
    figure = plots.main_effects(jtc.complete([[1, 2], [3, 5], [8, 13]], "naive", grid=grid))
    lines = {panel.get_xlabel(): panel.lines[-1].get_ls() for panel in figure.axes}
    assert lines == {"depth": "-", "kind": "None"}
