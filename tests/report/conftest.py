import itertools
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import jtc
from jtc.report.findings import Findings, Outcome, Prediction, Suggestion
from jtc.report.page import render
from jtc.report.summary import Summary
from jtc.trials.goal import Goal
from jtc.trials.trial import Trial

KINDS = [
    "</script><script>document.title='run'</script>",
    '<a href="#away">&amp;</a><img src=x onerror="document.title=1">',
    "=SUM(A1)",
    "$x^$ %{z} {{ 7 * 7 }}",
]


def findings_of(grid, rows, directions, model="auto", **fields):
    """A row is (params, values) or (params, values, state), and the first is row 2."""
    grid = grid if isinstance(grid, jtc.Grid) else jtc.Grid(grid)
    runs = []
    for number, (params, values, *state) in enumerate(rows, start=2):
        written = {name: str(params.get(name, "")) for name in grid.names}
        row = {"number": number, "params": written, "index": grid.index(params)}
        runs.append(Trial(grid.cell(params), *state or ["done"], values, **row))
    goal = Goal.of(grid, {name: "max" if maximize else "min" for name, maximize in directions.items()})
    outcomes = []
    for name, maximize in directions.items():
        known = [(params, values[name]) for params, values, *state in rows if name in values and not state]
        outcomes.append(Outcome(name, maximize, jtc.complete(known, model, grid=grid)))
    plain = {
        "choices": [],
        "suggestions": [],
        "advice": "",
        "reading": "",
        "retired": [frozenset()] * len(grid.names),
    }
    return Findings(
        **{"title": "A sweep", "goal": goal, "outcomes": outcomes, "runs": runs, **plain, **fields}
    )


@pytest.fixture(scope="session")
def make_findings():
    return findings_of


@pytest.fixture(scope="session")
def sweep():
    """A loss with an interaction, a replicate, an outlier (row 7), a failure, and markup in its text."""
    grid = jtc.Grid(
        {"<i>kind</i>": KINDS, "rate": [1, 2, 4, 8, 16, 32], "depth": [2, 4, 6, 10]},
        ordered=["rate", "depth"],
        categorical=["<i>kind</i>"],
    )
    random, rows = np.random.default_rng(0), []
    for kind, rate, depth in random.permutation([*itertools.product(*map(range, grid.shape))])[:60].tolist():
        loss = 1 + kind / 2 + (rate - 1 - depth) ** 2 / 4 + random.normal(0, 0.02)
        rows.append((grid.params((kind, rate, depth)), {"loss": round(loss, 3)}))
    rows[5] = (rows[5][0], {"loss": 500.0})
    best = min(rows, key=lambda row: row[1]["loss"])
    rows += [(best[0], {"loss": best[1]["loss"] + 0.01})]
    tried = [params for params, _ in rows]
    failed = next(cell for at in range(4) if (cell := grid.params((0, at + 1, at))) not in tried)
    suggestion = Suggestion((KINDS[1], "4", "4"), {"loss": Prediction(1.5, 1.25, 1.75)}, "<b>likely</b>")
    text = {"title": "</title><b>loss</b>", "advice": "Run <u>more</u>.", "reading": "Rows: 62\n<hr>"}
    return findings_of(
        grid, [*rows, (failed, {}, "failed")], {"loss": False}, suggestions=[suggestion], **text
    )


@pytest.fixture(scope="session")
def trials():
    """Two targets on a large space, with two continuous axes."""
    space = {
        "lr": jtc.Float(1e-4, 1, log=True),
        "drop": jtc.Float(0, 0.5),
        "width": [1, 2, 4, 8],
        "act": [*"abc"],
    }
    random, rows = np.random.default_rng(0), []
    for _ in range(50):
        lr, drop = float(f"{10 ** random.uniform(-4, 0):.3g}"), round(random.uniform(0, 0.5), 3)
        width, act = 2 ** int(random.integers(4)), "abc"[random.integers(3)]
        score = 90 - (np.log10(lr) + 2) ** 2 - 10 * drop - 8 / width - (act == "b")
        values = {"score": round(float(score), 2), "ms": round(width * random.uniform(1, 1.2), 2)}
        rows.append(({"lr": lr, "drop": drop, "width": width, "act": act}, values))
    return findings_of(space, rows, {"score": True, "ms": False})


@pytest.fixture(scope="module")
def browser():
    """For a module only: Playwright keeps an event loop running, which would disturb later tests."""

    def missing(reason):
        (pytest.fail if os.environ.get("JTC_REQUIRE_PROGRAMS") == "1" else pytest.skip)(reason)

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        missing("needs Chromium or Chrome on the PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("needs playwright, from the test extra")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens a report. The test fails if the page makes a request or logs anything."""
    pages, faults = [], []

    def opened(findings, width=1280, height=800):
        path = tmp_path / f"{len(pages)}.html"
        if isinstance(findings, Path):
            path = findings
        else:
            path.write_text(render(findings if isinstance(findings, Summary) else Summary(findings)), "utf-8")
        pages.append(page := browser.new_page(viewport={"width": width, "height": height}, offline=True))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("data:", "blob:", path.as_uri())) or faults.append(request.url)
            ),
        )
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        return page

    opened.faults = faults
    yield opened
    for page in pages:
        page.close()
    assert not faults
