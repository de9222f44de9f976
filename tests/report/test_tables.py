import io
import math

from jtc.report import figures, tables


def rows(tensor, errors):
    return [
        {"tensor": tensor, "model": "cpd", "rank": "2", "fraction": 0.1, "seed": seed, "mae": error}
        for seed, error in enumerate(errors)
    ]


def test_summary_gives_mean_deviation_and_divergences():
    line = tables.summary(rows("a", [1.0, 3.0]) + rows("b", [8.0, 8.0]), "mae").splitlines()[-1]
    assert line.replace(" ", "") == "|cpd,rank2|2.0000±1.0000|8.0000±0.0000|4.0000|"
    assert "1.0000 ± 0.0000 (1 diverged)" in tables.summary(rows("a", [1.0, float("nan")]), "mae")


def test_the_geometric_mean_is_of_the_means_shown():
    def last_cell(errors):
        return tables.summary(rows("a", errors) + rows("b", [8.0, 8.0]), "mae").split("|")[-2].strip()

    assert last_cell([2.0, math.nan]) == last_cell([2.0, math.inf]) == "4.0000 (1 diverged)"
    assert last_cell([math.nan, math.nan]) == "- (2 diverged)"


def test_figures_keep_methods_of_one_label_apart():
    both, labels = rows("a", [1.0, 3.0]) + rows("a", [5.0, 7.0]), ["cpd, rank 2", "cpd, rank 2 (2)"]
    [bars] = figures.results_figure(both, "mae", "model").axes
    assert [bar.get_width() for bar in bars.patches] == [2, 6]
    assert [text.get_text() for text in bars.get_yticklabels()] == labels
    [curves] = figures.results_figure(both, "mae", "rank").axes
    assert {line.get_label(): line.get_ydata()[0] for line in curves.lines} == {"cpd": 2, "cpd (2)": 6}
    losses = figures.losses_figure([{"names": row, "steps": [0], "losses": [1.0]} for row in both])
    assert [text.get_text() for text in losses.legends[0].texts] == labels


def test_names_stay_text():
    assert tables.to_csv(rows("=SUM(A1)", [-1.0])).splitlines()[1] == "'=SUM(A1),cpd,2,0.1,0,-1.0"
    assert r"\<b>a\|b" in tables.summary(rows("<b>a|b", [1.0]), "mae")
    figure = figures.results_figure(rows(r"$\broken$", [1.0]), "mae", "rank")
    figure.savefig(io.BytesIO())
    assert figure.axes[0].get_title() == r"$\broken$"
