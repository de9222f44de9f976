"""The report page for a grid of a million cells and 2,000 runs: its size, and how soon its controls answer.

python benchmarks/report.py [--shapes=10x10x10x10x10x10,100x100x100] [--folder=DIR]
python benchmarks/report.py --time    two targets on 100,000 cells from 500 runs, beside one on 1,800 from 90

Needs the `test` extra and Chromium. A page that is already in `--folder` is not made again.
"""

import argparse
import collections
import csv
import json
import math
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from jtc.report.tables import markdown

RUNS, TURNS = 2000, 12
# By the browser's clock: from the start of each input event to the end of the frame that shows its answer.
STOPWATCH = """
window.waits = [];
for (const type of ["keydown", "input", "mousemove", "mousedown", "mouseup"]) {
  addEventListener(type, ({ timeStamp }) => waits.push(new Promise((done) => {
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
  })), true);
}
"""


def make_page(shape: list[int], folder: Path, runs: int = RUNS, targets: str = "loss") -> None:
    """By `jtc complete`, from random runs of a noisy loss with an interaction."""
    random, names = np.random.default_rng(0), [f"x{mode}" for mode in range(len(shape))]
    index = np.stack(np.unravel_index(random.choice(math.prod(shape), runs, replace=False), shape), axis=1)
    x = index / (np.array(shape) - 1)
    loss = (x - 0.3) ** 2 @ 0.7 ** np.arange(len(shape)) + np.sin(4 * x[:, 0]) * x[:, 1] / 3
    loss += 1 + random.normal(0, 0.01, runs)
    folder.mkdir(parents=True, exist_ok=True)
    table, grid = folder / "runs.csv", folder / "grid.json"
    with table.open("w", newline="") as file:
        scores = np.round([loss, np.exp(x.sum(axis=1) + random.normal(0, 0.02, runs))], 5).T.tolist()
        csv.writer(file).writerows([[*names, "loss", "latency"], *map(list.__add__, index.tolist(), scores)])
    grid.write_text(json.dumps({name: [*range(length)] for name, length in zip(names, shape, strict=True)}))
    flags = [str(table), f"--target={targets}", f"--grid={grid}", f"--out={folder}"]
    command = [sys.executable, "-c", "from jtc.cli import main; main()", "complete", *flags]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def times(folder: Path) -> None:
    """Whole processes, the second time that each runs."""
    seconds = []
    for shape, runs, targets in [([3, 6, 5, 5, 4], 90, "loss"), ([10] * 5, 500, "loss,latency")]:
        for _ in range(2):
            start = time.perf_counter()
            make_page(shape, folder, runs, targets)
        seconds.append(time.perf_counter() - start)
    print(f"{seconds[1]:.1f} s over {seconds[0]:.1f} s is {seconds[1] / seconds[0]:.1f} (target: 5)")


def use_controls(page: Page) -> dict[str, list[float]]:
    """By control, the milliseconds that each use took. All input is by mouse or keyboard."""
    waits, random = collections.defaultdict(list), np.random.default_rng(0)

    def note(control: str) -> None:
        waits[control].append(max(page.evaluate("Promise.all(waits.splice(0))")))

    def press_one(control: str, selector: str, key: str) -> None:
        found = page.locator(selector)
        found.nth(random.integers(found.count())).press(key)
        note(control)

    for turn in range(TURNS):
        press_one("a parameter's menu", "#setting select", "End" if turn % 2 else "Home")
        press_one("an axis of the map", "#across, #up", "End" if turn % 2 else "Home")
        press_one("an arrow key on the map", "#map", "ArrowLeft" if turn % 2 else "ArrowUp")
        press_one("runs at other settings", "#elsewhere", "Space")
        page.locator("#map").scroll_into_view_if_needed()
        box = page.locator("#map .nsewdrag").bounding_box()
        page.mouse.move(box["x"] + box["width"] * random.random(), box["y"] + box["height"] * random.random())
        note("pointing at a cell")
        page.mouse.down()
        page.mouse.up()
        note("a click on a cell")
        press_one("a preset", "#presets button", "Enter")
        press_one("sorting the runs", "#run-table th button", "Enter")
        press_one("the next runs", "#later", "Enter")
        press_one("filtering the runs", "#filter", "Backspace" if turn % 2 else "7")
    return waits


def measure(path: Path) -> None:
    requests, messages = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", messages.append)
        page.on("pageerror", messages.append)
        page.add_init_script(STOPWATCH)
        page.goto(path.as_uri())
        drawn = page.wait_for_function("() => document.body.dataset.drawn && performance.now()").json_value()
        waits, held = use_controls(page), page.inner_text("#part summary")
    outward = [url for url in requests if not url.startswith(("data:", "blob:", path.as_uri()))]
    print(f"{held}\nSize: {path.stat().st_size / 1e6:.2f} MB (target: under 10)")
    print(f"Requests: {len(outward)}. Console messages: {len(messages)} (target: none)", *outward, *messages)
    print(f"Every chart is drawn after {drawn / 1000:.1f} s.\n")
    rows = [[control, f"{np.median(each):.0f}", f"{max(each):.0f}"] for control, each in waits.items()]
    print(markdown(["control", "median, ms", "slowest, ms (target: 200)"], rows), end="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", default="10x10x10x10x10x10,100x100x100")
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--time", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if given.time:
            times(Path(scratch))
        for shape in [] if given.time else given.shapes.split(","):
            print(f"## {shape}\n", flush=True)
            folder = (given.folder or Path(scratch)).resolve() / shape
            if not (folder / "report.html").exists():
                make_page([*map(int, shape.split("x"))], folder)
            measure(folder / "report.html")
