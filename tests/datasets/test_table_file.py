import itertools
import runpy
import zlib

import numpy as np
import pandas as pd
import pytest

from jtc import datasets
from jtc.cli import main
from jtc.errors import InputError
from jtc.experiments.problems import load_problems

YIELDS = np.random.default_rng(0).uniform(0, 100, (3, 4, 2)).round(3)
AXES = {"solvent": ["DMF", "NA", "THF"], "heat": [5, 40, 80, 120], "stirred": [False, True]}


def frame():
    rows = pd.DataFrame(itertools.product(*AXES.values()), columns=list(AXES))
    return rows.assign(**{"yield": YIELDS.ravel()})


@pytest.fixture
def saved(tmp_path):
    def save(table, name="yields.csv", **options):
        if isinstance(table, str):
            (tmp_path / name).write_text(table)
        else:
            table.to_csv(tmp_path / name, **{"index": False} | options)
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize("options", [{}, {"index": True}, {"sep": ";", "decimal": ","}])
def test_a_plain_path_reads_a_shuffled_and_incomplete_table(saved, options):
    tensor = datasets.load(saved(frame().drop(5).sample(frac=1, random_state=0), **options))
    expected = YIELDS.copy()
    expected.flat[5] = np.nan
    np.testing.assert_array_equal(tensor.values, expected)
    assert tensor.grid.axes == {name: tuple(levels) for name, levels in AXES.items()}
    assert "Target: yield" in tensor.description
    assert "23 of 24" in tensor.description


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (frame().assign(cost=np.arange(24) ** 1.5), "COLUMN is one of: yield, cost"),
        (pd.concat([frame()] * 3).assign(cost=np.arange(72) ** 1.5), "COLUMN is one of: yield, cost"),
        (frame().assign(passed=YIELDS.ravel() > 50)[[*AXES, "passed", "yield"]], "its passed is 'False'"),
        (frame()[["yield", *AXES]], '"target": "yield", "axes": ."solvent", "heat", "stirred".'),
    ],
)
def test_a_plain_path_asks_where_another_column_may_be_a_result(saved, table, message):
    with pytest.raises(InputError, match=message):
        datasets.load(saved(table))


def test_row_numbers_and_notes_are_neither_axes_nor_the_target(saved):
    tensor = datasets.load(saved(frame().assign(Remarks=["redo", ""] * 12), index=True, index_label="id"))
    np.testing.assert_array_equal(tensor.values, YIELDS)
    assert "Not an axis (bookkeeping): id, Remarks" in tensor.description


def test_named_columns_settle_the_doubt(saved):
    path = saved(frame().assign(cost=np.arange(24) ** 1.5))
    tensor = datasets.load(path, target="yield", axes=["stirred", "heat", "solvent"], bounds=(0, 100))
    np.testing.assert_array_equal(tensor.values, YIELDS.T)
    assert tensor.bounds == (0, 100)
    with pytest.raises(InputError, match="Which column is the target"):
        datasets.load(path, axes=list(AXES))


def test_repeats_are_averaged_and_gaps_left_out(saved):
    tensor = datasets.load(saved("a,b,y\nx,1,2\nx,1,5\nx,2,\nz,1,N/A\nz,2,7\n"), target="y", axes=["a", "b"])
    np.testing.assert_array_equal(tensor.values, [[3.5, np.nan], [np.nan, 7]])
    for said in ("mean of its rows", "no score: 1 (row 4)", "N/A: 1 (row 5)"):
        assert said in tensor.description


def test_levels_are_never_binned(saved):
    rates = np.sort(np.random.default_rng(0).uniform(size=40))
    tensor = datasets.load(saved(pd.DataFrame({"rate": rates, "y": rates**2})))
    assert tensor.grid.axes["rate"] == tuple(rates)
    np.testing.assert_array_equal(tensor.values, rates**2)


@pytest.mark.parametrize(
    ("text", "entry", "message"),
    [
        ("a,y\n1,2\n2,oops\n3,4\n", {}, "Row 3 has the y 'oops'"),
        ("a,y\n1,2\n2,\n3,4\n", {"bounds": (0, 3)}, "Row 4 has the y 4.0, outside"),
        ("a,y\n1,2\n", {"target": "z"}, "no column 'z'. The columns are: a, y"),
        ("a,y\n1,2\n", {"axes": ["b"]}, "no column 'b'"),
        ("a,y\n1,2\n", {"axes": [0]}, "list of column names"),
        ("a,y\n1,2\n", {"target": 1}, "name of one column"),
        ("a,y\n1,2\n", {"targets": "y"}, "Unknown key of a tensor: 'targets'"),
        ("a,y\n1,2\n", {"path": None}, 'a dict with a "path"'),
        ("a,y\n1,2\n", {"path": "hpo_knn", "target": "y"}, "takes no target"),
        ("a,y\n", {}, "no rows"),
        ("y\n1\n2\n", {}, "a column for each axis"),
    ],
)
def test_a_mistake_is_named(saved, text, entry, message):
    with pytest.raises(InputError, match=message):
        load_problems([{"path": saved(text), **entry}], (), (0.0,))


def test_a_grid_too_large_to_hold_is_refused(saved):
    path = saved(pd.DataFrame(dict.fromkeys("abcdefy", range(100))))
    with pytest.raises(InputError, match="1,000,000,000,000 cells, and the limit is 10,000,000"):
        datasets.load(path, axes=list("abcdef"))


def test_history_is_matched_by_levels_and_is_never_the_tensor_itself(saved):
    earlier = frame().replace({"heat": {5: 200}})[["heat", "stirred", "solvent", "yield"]]
    path, earlier_path = saved(frame()), saved(earlier.astype({"heat": float}), "earlier.csv")
    [problem] = load_problems([path], [{"path": path, "target": "yield"}, earlier_path], (0.5,))
    expected = YIELDS.copy()
    expected[:, 0] = np.nan
    np.testing.assert_array_equal([past.values for past in problem.history], [expected])


def test_a_run_covers_two_targets_of_one_file(saved, tmp_path, capsys):
    path = saved(frame().assign(cost=2 * YIELDS.ravel()))
    tensors = [{"path": path, "target": target, "axes": list(AXES)} for target in ("yield", "cost")]
    (tmp_path / "config.py").write_text(
        "from jtc.config import experiment\n"
        "def get_config():\n"
        "    config = experiment()\n"
        "    config.update(model={'name': 'median'}, seeds=1, fractions=(0.5,))\n"
        "    return config\n"
    )
    main(
        [
            "run",
            f"--config={tmp_path / 'config.py'}",
            f"--config.tensors={tensors}",
            f"--workdir={tmp_path / 'run'}",
        ]
    )
    errors = pd.read_csv(tmp_path / "run" / "results.csv").set_index("tensor")["mae"]
    seen, hidden = np.split(YIELDS.ravel()[np.random.RandomState(0).permutation(24)], 2)
    expected = np.abs(hidden - np.median(seen)).mean()
    assert errors.to_dict() == pytest.approx(
        {"yields:yield": expected, "yields:cost": 2 * expected}, rel=1e-5
    )
    assert "Target: cost" in capsys.readouterr().err


@pytest.mark.skipif("ng" in zlib.ZLIB_RUNTIME_VERSION, reason="zlib-ng compresses differently")
def test_the_bundled_table_is_what_its_script_measures(repository):
    script, tensor = runpy.run_path(str(repository / "data" / "_zlib_sizes.py")), datasets.load("zlib_sizes")
    assert (tensor.values.shape, tensor.bounds) == ((5, 9, 7, 5), (0, None))
    log = script["server_log"]()
    for cell in np.random.default_rng(0).integers(tensor.grid.shape, size=(20, 4)):
        measured = script["compressed_size"](log, **tensor.grid.params(cell))
        assert tensor.values[tuple(cell)] == pytest.approx(
            measured, rel=0.01
        )  # Versions end blocks differently.
