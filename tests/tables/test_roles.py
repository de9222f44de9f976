import collections
import itertools

import numpy as np
import pandas as pd
import pytest

from jtc import InputError, tables
from tests.tables import generated


def varied(table):
    return [name for name, levels in table.grid.axes.items() if len(levels) > 1]


def full(**axes):
    """Every combination, with a random score."""
    frame = pd.DataFrame(itertools.product(*axes.values()), columns=list(axes))
    return frame.assign(y=np.random.default_rng(0).random(len(frame)).round(4))


def test_nearly_all_generated_tables_get_their_roles_or_a_question(data_dir):
    outcomes = collections.Counter(
        generated.outcome(field, grid, 100 * turn + number)
        for number, (field, grid) in enumerate(generated.fields(data_dir))
        for turn in range(4)
    )
    assert outcomes["question"] < outcomes.total() / 5
    assert outcomes.keys() == {"right", "question"}


def test_what_follows_from_a_parameter_is_no_axis_whatever_its_name():
    frame = full(w_bits=[2, 3, 4, 6, 8], a_bits=[2, 4, 8])
    frame = frame.assign(
        comp_ratio=31.9971 / frame.w_bits, size_mb=frame.w_bits * 0.2646, act_cr=32 / frame.a_bits
    )
    table = tables.read(frame, "y")
    assert varied(table) == ["w_bits", "a_bits"] and table.roles["comp_ratio"] == "descriptor"


def test_a_count_with_a_settings_name_is_a_result_and_a_setting_with_a_results_name_is_not():
    frame = full(protocol=["a", "b", "c"], loss_rate=[0, 0.05, 0.1], window=[1, 4, 16])
    random = np.random.default_rng(0)
    frame = frame.assign(num_nodes=random.integers(90, 900, 27), retry_ratio=random.random(27), top1=None)
    table = tables.read(frame, "y")
    assert varied(table) == ["protocol", "loss_rate", "window"] and table.roles["top1"] == "empty"


@pytest.mark.parametrize("levels", [[0, 15, 30], ["lr", "width", "depth"]])
def test_a_parameter_may_be_named_sweep(levels):
    assert varied(tables.read(full(sweep=levels, mach=[0.3, 0.6, 0.8]), "y")) == ["sweep", "mach"]


def test_a_short_table_has_one_factor(tmp_path):
    crops = {"crop": [201, 145, 101, 65], "km": [1562, 1127, 785, 505], "y": [22.9, 21.9, 24.9, 24.3]}
    assert varied(tables.read({**crops, "bias": [-6.03, -7.81, -12.4, -10.6]}, "y")) == ["crop"]
    supports = {"support": [0.01, 0.03, 0.05, 0.1, 0.15], "y": [0.86, 0.18, 0.086, 0.0093, 0.0064]}
    counts = {"length_1": [74, 36, 25, 7, 5], "length_2": [170, 19, 3, 0, 0]}
    assert varied(tables.read(supports | counts, "y")) == ["support"]
    (tmp_path / "t.csv").write_text(",y,Size (MB)\nnative,63.4,1.8\nhalf,0.43,2.59\nbyte,0.57,2.93\n")
    assert varied(tables.read(tmp_path / "t.csv", "y")) == ["name"]


def test_a_doubt_names_the_flags_and_each_option_settles_it():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"y": random.random(30), "kind": [*"abc"] * 10, "score": random.random(30)})
    frame = frame.assign(width=random.choice([8, 16, 32], 30), zeta=random.random(30))[
        ["score", "kind", "y", "width", "zeta"]
    ]
    with pytest.raises(
        InputError, match=r"(?s)Did you set zeta.*--axes=kind,width,zeta .*--axes=kind,width "
    ):
        tables.read(frame, "y")
    assert varied(tables.read(frame, "y", ignore="zeta")) == ["kind", "width"]
    assert varied(tables.read(frame, "y", axes=["kind", "zeta"])) == ["kind", "zeta"]


def test_a_descriptor_can_be_named_but_needs_one_number_for_each_level():
    frame = full(solvent=["a", "b"], heat=[20, 40])
    table = tables.read(frame.assign(bp=[56, 56, 100, 100]), "y", descriptors="bp")
    assert table.grid.modes[0].descriptors == ((56,), (100,))
    with pytest.raises(InputError, match="bp is no descriptor"):
        tables.read(frame.assign(bp=[1, 2, 3, 5]), "y", descriptors="bp")


@pytest.mark.parametrize("name", ["rank", "epoch", "error_rate", "order"])
def test_a_factor_that_the_design_needs_is_one_whatever_its_name(name):
    frame = full(**{"site": [*"abc"], name: [1, 2, 4], "heat": [20, 40]})
    frame.insert(3, "trainer/global_step", np.random.default_rng(0).choice([500, 1000, 1500], 18))
    assert varied(tables.read(frame, "y")) == ["site", name, "heat"]


def test_a_well_or_a_sample_does_not_stand_in_for_its_settings():
    frame = full(heat=[60, 90], ligand=["P", "X", "S", "Ru"], base=["K", "Cs", "Na"], solvent=["a", "b"])
    wells = [f"{row}{column}" for row in "ABCD" for column in range(1, 7)] * 2
    frame = frame.assign(well=wells, code=frame.ligand.map({"P": "6-3", "X": "5-6", "S": "6-5", "Ru": "7-8"}))
    assert varied(tables.read(frame, "y")) == ["heat", "ligand", "base", "solvent"]

    some = full(heat=[100, 120, 140], spin=[3000, 4000, 5000], wash=["EA", "CB", "To"], salt=[0, 10, 20, 30])
    some = some.sample(24, random_state=0).assign(batch=[f"P{number:02}" for number in range(24)])
    frame = pd.concat([some.assign(rep=rep, y=some.y + rep / 71) for rep in (1, 2, 3)])
    assert varied(tables.read(frame, "y")) == ["heat", "spin", "wash", "salt"]


def test_a_remarks_name_does_not_hide_a_column_that_tells_the_runs_apart():
    with pytest.raises(InputError, match="Did you set synchronous_commit"):
        tables.read(full(synchronous_commit=["on", "off"], clients=[1, 4, 16], buffers=[128, 1024]), "y")


def test_the_axial_points_of_a_central_composite_design_are_settings():
    axial = 1.682 * np.vstack([np.eye(3), -np.eye(3)])
    coded = np.vstack([[*itertools.product([-1, 1], repeat=3)], axial, np.zeros((6, 3))])
    frame = pd.DataFrame((coded * [10, 15, 15] + [60, 45, 55]).round(2), columns=["heat", "time", "ethanol"])
    frame = frame.assign(PtType=[1] * 8 + [-1] * 6 + [0] * 6, y=np.random.default_rng(0).random(20).round(4))
    assert varied(tables.read(frame, "y")) == ["heat", "time", "ethanol"]


def test_results_that_follow_from_one_another_describe_no_named_axis():
    frame = full(a=[1, 2, 3], b=[1, 2, 4])
    gain = np.random.default_rng(1).random(9)
    table = tables.read(frame.assign(gain=gain, share=gain / 3), "y", axes=["a", "b"])
    assert table.roles["share"] == "result"


def test_columns_that_follow_from_one_another_end_in_a_reading():
    frame = full(a=[1, 2, 3], b=[1, 2, 4], c=["x", "y"]).assign(loss=lambda x: x.a + x.b / 3)
    assert varied(tables.read(frame.assign(drop=frame.loss / 3), "y")) == ["a", "b", "c"]
