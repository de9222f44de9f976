"""Tables of results in forms that people really save. All the values are made up."""

import itertools
import random
import shutil
import subprocess
import sysconfig

import pandas as pd
import pytest

import jtc

JTC = shutil.which("jtc", path=sysconfig.get_path("scripts"))


def axes(table):
    return {name for name, levels in zip(table.grid.names, table.grid.shape, strict=True) if levels > 1}


@pytest.mark.parametrize(
    "comments",
    [
        ["# Saved by the test rig", "# Units: width in mm, speed in rpm, strength in MPa", "#"],
        ["# Rig 2, bay 4, night shift, dry air, new blade"],
    ],
    ids=["as wide as the header", "wider than the header"],
)
def test_comment_lines_with_commas_are_not_the_header(tmp_path, comments):
    rows = [f"{w},{s},{40 + 3.17 * w - 0.83 * s:.2f}" for w in (2, 4, 6) for s in (10, 20, 30)]
    path = tmp_path / "runs.csv"
    path.write_text("\n".join([*comments, "width,speed,strength", *rows]) + "\n")
    table = jtc.tables.read(path, "strength")
    assert axes(table) == {"width", "speed"} and len(table.observations.value) == 9


def test_a_hand_written_log_of_a_search_that_moved_to_lower_values_is_not_maximised(tmp_path):
    """The same trials under Optuna's column names get a question."""
    draw, rows = random.Random(0), []
    for trial in range(40):
        reach = 0.5 if trial < 12 else 0.08
        x, y = draw.uniform(-reach, reach), draw.uniform(-reach, reach)
        rows.append([trial, round(0.2 + x * x + y * y, 5), round(0.5 + x, 4), round(0.5 + y, 4)])
    path = tmp_path / "trials.csv"
    pd.DataFrame(rows, columns=["trial", "objective", "momentum", "mixing"]).to_csv(path, index=False)
    flags = ["--target=objective", "--axes=momentum,mixing", "--count=1"]
    done = subprocess.run([JTC, "suggest", path, *flags], capture_output=True, text=True)
    asks = done.returncode != 0 and "--minimize" in done.stderr
    assert asks or "Lower objective is better" in done.stderr, done.stderr[:500]


def test_a_parameter_on_which_a_search_closed_in_is_not_taken_for_a_result():
    """Its values make a bell, as those of the parameter before it do. A question is right too."""
    draw, rows = random.Random(3), []
    for step in range(1, 51):
        reach = 1 if step <= 15 else 0.12
        u, v = draw.uniform(-reach, reach), draw.uniform(-reach, reach)
        cost = round(7 + 40 * (u * u + v * v), 3)
        rows.append({"iter": step, "kp": round(4 + 3 * u, 3), "kd": round(1.2 + v, 3), "cost": cost})
    try:
        assert axes(jtc.tables.read(rows, "cost")) == {"kp", "kd"}
    except jtc.InputError as question:
        assert "--axes=kp,kd" in str(question)


def test_results_that_recur_because_one_parameter_has_no_effect_are_not_axes():
    """Three columns make a full grid. `delay` changes nothing, so each share of hits comes three times."""
    rows = []
    for cutoff, span, delay in itertools.product((2, 3, 4, 5, 6), (10, 11, 12, 13, 14), (0, 10, 20)):
        draw, row = random.Random(f"{cutoff} {span}"), {}
        for zone in range(9):
            alarms = draw.randint(5, 25)
            row[f"zone{zone}_hit"] = draw.randint(alarms // 2, alarms) / alarms
        margin = round(draw.gauss(span / 5, 0.1), 5)
        rows.append({**row, "margin": margin, "cutoff": cutoff, "span": span, "delay": delay})
    assert axes(jtc.tables.read(rows, "margin")) == {"cutoff", "span", "delay"}


def test_a_parameter_swept_from_1_to_n_is_the_axis_and_a_second_timing_is_a_result():
    """Today's question offers both columns or neither, so that both of its answers are wrong."""
    draw = random.Random(0)
    rows = [
        {
            "streams": n,
            "width": 64,
            "vendor_us": round(9 + 6.3 * n + draw.uniform(-3, 3), 1),
            "ours_us": round(8 + 3.1 * n + draw.uniform(-2, 2), 1),
        }
        for n in range(1, 17)
    ]
    table = jtc.tables.read(rows, "ours_us")
    assert axes(table) == {"streams"} and table.maximize is False


def test_a_parameter_repeated_in_another_unit_is_one_axis():
    """As two axes, they would be suggested at lengths that contradict each other."""
    draw, rows = random.Random(1), []
    for _ in range(30):
        fin, gap = round(draw.uniform(1, 3), 3), round(draw.uniform(4, 9), 3)
        drag = round(30 + 3 * fin - gap + draw.gauss(0, 0.2), 3)
        rows.append({"fin_in": fin, "gap_in": gap, "fin_mm": fin * 25.4, "gap_mm": gap * 25.4, "drag": drag})
    assert sorted(name[:3] for name in axes(jtc.tables.read(rows, "drag"))) == ["fin", "gap"]
