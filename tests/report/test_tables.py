import io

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


def test_names_stay_text():
    assert tables.to_csv(rows("=SUM(A1)", [-1.0])).splitlines()[1] == "'=SUM(A1),cpd,2,0.1,0,-1.0"
    assert r"\<b>a\|b" in tables.summary(rows("<b>a|b", [1.0]), "mae")
    figure = figures.results_figure(rows(r"$\broken$", [1.0]), "mae", "rank")
    figure.savefig(io.BytesIO())
    assert figure.axes[0].get_title() == r"$\broken$"
