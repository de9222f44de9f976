"""The page in a real browser. `open_page` also checks that it makes no request and logs nothing."""

import itertools
import re

import numpy as np
import pytest

import jtc
from jtc.report.summary import Summary


def menus(page):
    return page.locator("#setting select").all()


def setting(page):
    return [int(menu.input_value()) for menu in menus(page)]


def choose(page, cell):
    for menu, level in zip(menus(page), cell, strict=True):
        # Playwright would match a value against the labels too.
        menu.select_option(element=menu.locator(f'option[value="{level}"]').element_handle())


def answer(page):
    """The first target's value and interval."""
    found = re.search(r"^(\S+) .*\n+Predicted; 90% interval (\S+) to (\S+)", page.inner_text("#answer"), re.M)
    assert found, page.inner_text("#answer")
    return [*map(float, found.groups())]


def expected_answer(findings, cell):
    completion, index = findings.outcomes[0].completion, np.array([cell])
    return pytest.approx(np.ravel([completion.predict(index), *completion.interval(0.9, index)]), rel=1e-3)


def traces(page):
    return page.evaluate("document.getElementById('map').data")


def point_at(page, across, up):
    """The pixel in the middle of a cell of the map."""
    page.locator("#map").scroll_into_view_if_needed()
    box, z = page.locator("#map .nsewdrag").bounding_box(), traces(page)[0]["z"]
    return box["x"] + box["width"] * (across + 0.5) / len(z[0]), box["y"] + box["height"] * (
        1 - (up + 0.5) / len(z)
    )


def column(page, number):
    return page.locator(f"#run-table td:nth-child({number})").all_inner_texts()


def untried(findings):
    tried = {run.index for run in findings.runs}
    return [cell for cell in itertools.product(*map(range, findings.grid.shape)) if cell not in tried]


def test_the_first_screen_answers_and_markup_stays_text(sweep, open_page):
    page, summary = open_page(sweep), Summary(sweep)
    for card, text in [
        ("#best-measured", summary.best_measured().rows[0][3]),
        ("#trust", "clear signal"),
        ("#next", "<b>likely</b>"),
    ]:
        box = page.locator(card).bounding_box()
        assert text in page.inner_text(card) and box["y"] + box["height"] < 800

    page.select_option("#across", label="<i>kind</i>")
    page.mouse.move(*point_at(page, 1, 0))
    assert '<i>kind</i> = <a href="#away">&amp;' in page.locator("#map .hovertext").text_content()
    assert "=SUM(A1)" in page.locator("#map .xtick").all_text_contents()
    assert any(text.startswith("<a href") for text in page.locator(".chart .xtick").all_text_contents())
    assert page.title() == page.inner_text("h1") == sweep.title
    assert page.inner_text("#reading pre") == sweep.reading
    assert set(column(page, 2)) == set(sweep.grid.modes[0].levels)
    assert page.locator("img, hr, svg a, p u, td b, dt i, th i").count() == 0

    # The policy stops what escaping might miss. The address is inline data, so nothing could leave.
    assert page.evaluate("fetch('data:,a').then(() => 'made', () => 'refused')") == "refused"
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))")
    assert page.evaluate("window.ran") is None
    assert all("Content Security Policy" in fault for fault in open_page.faults), open_page.faults
    open_page.faults.clear()


def test_the_map_and_the_panel_give_the_completions_answers(sweep, open_page):
    page, completion = open_page(sweep), sweep.outcomes[0].completion
    for cell in untried(sweep)[::9]:
        choose(page, cell)
        assert answer(page) == expected_answer(sweep, cell)

    kind, rate, depth = failed = sweep.runs[-1].index
    page.select_option("#across", label="depth")
    page.select_option("#up", label="rate")
    choose(page, failed)
    assert "Row 63: failed" in page.inner_text("#answer")
    heat, _, measured, unscored, *_ = traces(page)
    sound = completion.values[kind] < 100
    np.testing.assert_allclose(np.array(heat["z"])[sound], completion.values[kind][sound], rtol=1e-6)
    marked = {(kind, up, across) for across, up in zip(measured["x"], measured["y"], strict=True)}
    assert marked == {run.index for run in sweep.runs if run.values and run.index[0] == kind}
    assert (unscored["x"], unscored["y"]) == ([depth], [rate])

    _, rate, depth = cell = next(cell for cell in untried(sweep) if cell[0] == kind)
    page.mouse.move(*point_at(page, depth, rate))
    hover = (
        page.locator("#map .hovertext .line").all_text_contents()
        if page.wait_for_selector(".hovertext")
        else []
    )
    assert [*map(float, re.findall(r"[\d.]+(?![\d%])", " ".join(hover[:2])))] == expected_answer(sweep, cell)
    page.mouse.click(*point_at(page, depth, rate))
    assert setting(page) == list(cell)

    choose(page, (kind, 0, 0))
    page.focus("#map")
    for key in ("Right", "Up", "Up", "Left", "Left", "Right"):
        page.keyboard.press(f"Arrow{key}")
    assert setting(page) == [kind, 2, 1]


def test_the_runs_sort_filter_and_page_by_keyboard(sweep, open_page):
    page = open_page(sweep)
    losses = sorted(run.values["loss"] for run in sweep.runs if run.values)
    heading = page.locator("#run-table").get_by_role("button", name="loss")
    heading.press("Enter")
    assert [*map(float, column(page, 5))] == pytest.approx(losses[:25])
    heading.press("Space")
    assert page.locator("#run-table tr.outlier td").all_inner_texts()[0] == column(page, 1)[0] == "7"
    assert page.inner_text("th[aria-sort=descending]") == "loss"
    for _ in range(3):
        page.locator("#later").press("Enter")
    assert column(page, 6)[-1] == "failed" and page.inner_text("#shown") == "Runs 51 to 62 of 62"
    page.locator("#run-table").get_by_role("button", name="rate").press("Enter")
    assert [*dict.fromkeys(column(page, 3))] == ["1", "2", "4"]
    page.fill("#filter", "OUTLIER")
    assert column(page, 1) == ["7"]


def test_a_large_space_says_what_it_holds_and_never_passes_one_setting_for_another(trials, open_page):
    page, summary = open_page(trials), Summary(trials)
    assert f"of the {trials.grid.size:,} settings" in page.inner_text("#part")
    front = page.evaluate(
        "document.querySelector('#front .chart').data.find((each) => each.name === 'Pareto front')"
    )
    assert front["x"] == [setting.values["score"] for setting in summary.front]
    random, refused, compared = np.random.default_rng(0), 0, 0
    offered = [menu.evaluate("(menu) => [...menu.options].map((each) => each.value)") for menu in menus(page)]
    for _ in range(6):
        choose(page, [random.choice(levels) for levels in offered])
        if "does not hold this setting" in page.inner_text("#answer"):
            refused += 1
            page.get_by_text("Go to the nearest").click()
        if "Measured" not in page.inner_text("#answer"):
            assert answer(page) == expected_answer(trials, setting(page))
            compared += 1
        assert all(None not in line for line in traces(page)[0]["z"])
    assert refused and compared
    page.select_option("#colour", label="ms")
    assert np.max(traces(page)[0]["z"]) < 11


def test_it_fits_a_phone_and_a_sheet_of_paper(sweep, open_page):
    page = open_page(sweep, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#map .nsewdrag").bounding_box()["width"] > 140
    page.set_viewport_size({"width": 690, "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate("document.documentElement.scrollWidth") == 690
    pictures = page.locator(".main-svg:first-child").all()
    assert pictures
    for picture in pictures:
        box = picture.bounding_box()
        assert box["width"] > 150 and box["height"] > 80 and box["x"] + box["width"] <= 690


@pytest.mark.parametrize("is_large", [False, True])
def test_a_conditional_space_switches_axes_on_and_off(make_findings, open_page, monkeypatch, is_large):
    monkeypatch.setattr("jtc.report.summary.MAX_EXACT_CELLS", 5 if is_large else 100)
    grid = jtc.Grid(
        [{"kernel": ["linear"], "C": [1, 10]}, {"kernel": ["rbf"], "C": [1, 10, 100], "gamma": [1, 2]}]
    )
    cells = [{"kernel": "linear", "C": 1}, *({"kernel": "rbf", "C": c, "gamma": 1} for c in (1, 10, 100))]
    page = open_page(
        make_findings(grid, [(cell, {"y": n}) for n, cell in enumerate(cells)], {"y": True}, "naive")
    )
    kernel, strength, gamma = menus(page)
    strength.select_option(label="1")
    kernel.select_option(label="linear")
    assert gamma.locator(":checked").inner_text() == "(unused)" and "Row 2" in page.inner_text("#answer")
    strength.select_option(label="100")
    assert "nearest has kernel = rbf" in page.inner_text("#answer")
    page.select_option("#across", label="kernel")
    page.select_option("#up", label="C")
    assert [[value is not None for value in line] for line in traces(page)[0]["z"]] == [
        [1, 1],
        [1, 1],
        [0, 1],
    ]


ODD_TABLES = {
    "one run": ({"a": [1], "b": ["x"]}, [1.0]),
    "one axis, all measured": ({"a": [1, 2, 3]}, [3.0, -1.0, 2.0]),
    "constant": ({"a": [1, 2, 3], "b": ["x", None]}, [0.0] * 4),
    "tiny values": ({"a": [1, 2, 3], "b": [True, False]}, [1e-60, 3e-60, 2e-55]),
    "a long axis": ({"a": [f"name {n}" for n in range(700)], "b": [1, 2]}, range(900)),
    "many axes": ({f"flag {n}": [0, 1] for n in range(24)}, range(9)),
}


@pytest.mark.parametrize("name", ODD_TABLES)
def test_odd_tables_get_a_working_page(make_findings, open_page, name):
    axes, values = ODD_TABLES[name]
    cells = (dict(zip(axes, cell, strict=True)) for cell in itertools.product(*axes.values()))
    rows = [(cell, {"y": value}) for value, cell in zip(values, cells, strict=False)]
    summary = Summary(make_findings(axes, rows, {"y": True}, "naive"))
    page = open_page(summary)
    page.get_by_role("button", name="Best measured", exact=True).click()
    assert float(page.inner_text("#answer .big")) == pytest.approx(max(values), abs=0)
    assert not re.search(
        r"\b(nan|undefined|null|inf|infinity)\b", page.inner_text("main") + summary.text(), re.I
    )
    assert np.array(traces(page)[0]["z"]).size


def test_predictions_beyond_the_measured_range_are_shown_as_they_are(make_findings, open_page):
    levels = [1, 2, 3, 4, 5, 6]
    rows = [({"a": a, "b": b}, {"rate": 100 + a * b}) for a in levels for b in levels if a * b <= 20]
    findings = make_findings({"a": levels, "b": levels}, rows, {"rate": True})
    page, best = open_page(findings), findings.outcomes[0].completion.values.max()
    assert best > 128
    assert float(page.locator("#best-predicted td[data-name=rate]").first.inner_text()) == pytest.approx(
        best, rel=1e-3
    )
    assert traces(page)[0]["zmax"] == pytest.approx(best, rel=1e-3)
