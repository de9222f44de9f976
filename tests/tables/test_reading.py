import csv
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from jtc import InputError, tables


@pytest.fixture
def read(tmp_path):
    def from_text(text, *arguments, **options):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return tables.read(tmp_path / "table.csv", *arguments, **options)

    return from_text


def pairs(table):
    observed = table.observations
    return [
        (table.grid.params(cell), value) for cell, value in zip(observed.index, observed.value, strict=True)
    ]


def possible(table):
    return [table.grid.params(cell) for cell in table.grid.discrete.region().cells()]


def test_levels_keep_their_meaning_and_spelling(read):
    table = read(
        'depth,rate,code,layers,y\nNone,0.10,007,"(8, 4)",1\n10,0.1,7,"(8,4)",2\n9,1e-3,7,"(16,)",3\n', "Y"
    )
    assert table.grid.axes == {
        "depth": (9, 10, None),
        "rate": (0.001, 0.1),
        "code": (7, "007"),
        "layers": ("(8, 4)", "(16,)"),
    }
    assert table.grid.modes[1].labels == ("1e-3", "0.10")
    assert repr(table) == "Table(3 scores of 'y' on Grid(depth[3] x rate[2] x code[2] x layers[2]))"


@pytest.mark.parametrize("seed", range(30))
def test_a_sweep_reads_back_however_it_was_saved(seed, tmp_path):
    random = np.random.default_rng(seed)
    axes = {"rate": [0.001, 0.05, 1.5], "depth": [2, 16, None], "kind": ["gélu", "a, b", "=1+1"]}
    runs = [
        (
            {name: levels[random.integers(3)] for name, levels in axes.items()},
            int(random.integers(1, 999)) / 1000,
        )
        for _ in range(20)
    ]
    separator, percent, case = (
        random.choice([",", ";", "\t"]),
        random.random() < 0.4,
        random.choice([str.lower, str.upper]),
    )

    def spelt(level):
        return str(level).replace(".", "," if separator == ";" else ".")

    with (tmp_path / "t.csv").open(
        "w", encoding=random.choice(["utf-8-sig", "utf-16", "cp1252"]), newline=""
    ) as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerows([["My sweep"], []] * random.integers(2) + [[*map(case, ["run_id", *axes, "score"])]])
        for run_id, (params, value) in enumerate(runs):
            writer.writerow(
                [run_id, *map(spelt, params.values()), spelt(f"{100 * value:.1f}%" if percent else value)]
            )
    found = pairs(tables.read(tmp_path / "t.csv", "score"))
    assert [
        ({name.lower(): level for name, level in params.items()}, value) for params, value in found
    ] == runs


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["dict", "frame", "csv"])
def test_cv_results_keep_none_inactive_and_failed_apart(form, tmp_path):
    grids = [
        {"tree__max_features": [1, 1.0, None, -1], "pre": [StandardScaler(), FunctionTransformer(np.tanh)]},
        {"tree__ccp_alpha": np.array([0.0, 0.1]), "tree__max_depth": [2]},
    ]
    pipeline = Pipeline([("pre", None), ("tree", DecisionTreeClassifier())])
    results = GridSearchCV(pipeline, grids, cv=2).fit(*load_iris(return_X_y=True)).cv_results_
    pd.DataFrame(results).to_csv(tmp_path / "cv.csv")
    table = tables.read({"dict": results, "frame": pd.DataFrame(results), "csv": tmp_path / "cv.csv"}[form])
    expected = [
        params
        for params, score in zip(results["params"], results["mean_test_score"], strict=True)
        if score > 0
    ]
    assert [{name: str(level) for name, level in params.items()} for params, _ in pairs(table)] == [
        {name: str(level) for name, level in params.items()} for params in expected
    ]
    assert len(table.failed) == 2
    assert all(
        ("pre" in cell) == ("tree__max_features" in cell) != ("tree__max_depth" in cell)
        for cell in possible(table)
    )


def test_optuna_conditions_and_states(read):
    table = read(
        "number,value,params_model,params_k,params_kernel,params_degree,state\n"
        "0,0.5,knn,3.0,,,COMPLETE\n1,0.6,knn,5.0,,,COMPLETE\n2,0.7,svm,,rbf,,COMPLETE\n3,0.8,svm,,poly,2.0,COMPLETE\n"
        "4,0.99,svm,,poly,3.0,PRUNED\n5,,knn,7.0,,,RUNNING\n6,,,,,,WAITING\n7,0.9,svm,,rbf,,COMPLETE\n"
    )
    assert sorted(tuple(cell.values()) for cell in possible(table)) == [
        *(("knn", 3), ("knn", 5), ("knn", 7), ("svm", "poly", 2), ("svm", "poly", 3), ("svm", "rbf"))
    ]
    assert table.observations.value.tolist() == [0.5, 0.6, 0.7, 0.8, 0.9]
    assert "Pruned, and taken to be poor, PRUNED: 1 (row 6)" in str(table) and "replicates" in str(table)
    assert table.grid.modes[1].labels == ("3", "5", "7", "")
    assert [table.grid.params(cell) for cell in table.running] == [{"model": "knn", "k": 7}]


@pytest.mark.parametrize(
    "text",
    [
        "run_id,status,metrics.acc,metrics.loss,params.depth,params.layers,tags.user\n"
        'a,FINISHED,0.9,1,None,"(8, 4)",x\n'
        'b,FINISHED,0.8,2,3,"(8, 4)",x\nc,FAILED,0.99,2,3,"(8, 4)",x\n',
        'trial_id,acc,done,status,config/depth,config/layers\na,0.9,False,TERMINATED,None,"(8, 4)"\n'
        'b,0.8,True,TERMINATED,3,"(8, 4)"\nc,0.99,False,ERROR,3,"(8, 4)"\n',
        '"Name","State","Created","Runtime","depth","layers","acc"\n'
        '"a","finished","2024","9","None","(8, 4)","0.9"\n'
        '"b","finished","2025","8","3","(8, 4)","0.8"\n"c","crashed","2026","7","3","(8, 4)","0.99"\n',
    ],
    ids=["mlflow", "ray", "wandb"],
)
def test_other_exports(read, text):
    assert pairs(read(text, "acc")) == [
        ({"depth": None, "layers": "(8, 4)"}, 0.9),
        ({"depth": 3, "layers": "(8, 4)"}, 0.8),
    ]


@pytest.mark.parametrize(
    ("name", "target", "shape"),
    [
        ("optuna_trials_forest_cover", None, (3, 5, 31, 3, 50, 5)),
        ("sklearn_cv_results_random_forest", None, (2, 2, 2, 4, 3)),
        ("wandb_runs_gnn", "best_test_acc", (3, 3, 2, 3, 3, 1, 1)),
    ],
)
def test_real_exports(data_dir, name, target, shape):
    assert tables.read(data_dir / f"exports/{name}.csv", target).grid.shape == shape


def test_a_continuous_parameter_stays_continuous():
    random = np.random.default_rng(0)
    rates = 10 ** random.uniform(-4, 0, 100)
    columns = {
        "n": range(100),
        "rate": rates,
        "width": random.integers(40, size=100),
        "val_loss": random.random(100),
    }
    table = tables.read(pd.DataFrame({**columns, "y": random.random(100)}), "y")
    assert table.grid.names == ("rate", "width")
    assert [params["rate"] for params, _ in table.results] == rates.tolist()
    assert "on a log scale" in str(table) and "(another result): val_loss" in str(table)


def test_a_blank_that_no_axis_decides_is_a_level(read):
    assert len(possible(read("a,depth,y\n1,,1\n1,3,2\n2,,3\n3,3,4\n", "y"))) == 6


def test_a_declared_grid_adds_levels_and_conditions(read, tmp_path):
    text = 'kind,rate,layers,y\na,0.10,,1\nb,0.1,"(8, 4)",2\nTotal,,,3\n'
    parts = [{"kind": ["a"], "rate": [0.1, 1]}, {"kind": ["b", "c"], "rate": [0.1], "layers": [[8, 4], None]}]
    (tmp_path / "grid.json").write_text(json.dumps(parts))
    table = read(text, "y", grid=tmp_path / "grid.json")
    assert len(possible(table)) == 6 and len(table.observations) == 2
    assert [axis.labels for axis in table.grid.modes] == [
        ("a", "b", "c"),
        ("0.10", "1"),
        ("", "(8, 4)", "None"),
    ]
    (tmp_path / "grid.csv").write_text("kind;rate\na;0,1\nb;0,5\n;2,5\n")
    assert read("kind;rate;y\na;0,1;1\n", "y", grid=tmp_path / "grid.csv").grid.axes["rate"] == (
        0.1,
        0.5,
        2.5,
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b,score\n1,2,3\n", {}, "no column 'y'. The columns are: a, b, score"),
        ("a,b,y\n1,2,3\n", {"axes": ["c"]}, "no column 'c'"),
        ("a,b,y\n1,2,3\n", {"axes": ["y"]}, "both the target and an axis"),
        ("a,b,y\n1,2,3\n\n1,3,oops\n", {}, "Row 4 has the y 'oops'"),
        ("a,b,y\n1,2,3%\n1,3,0.5\n", {}, "Row 3 .* only some scores have a % sign"),
        ("a;b;y\n1;2;1,234\n1;3;2\n", {}, "In the column y, '1,234' may have a decimal comma"),
        ("a,b,y\n1,2,\n", {}, "No finished row"),
        ("a,b,y\n", {}, "No finished row"),
        ("a,b,y\n1,2,3,4\n1,3,5,6\n", {}, "Row 2 .* has 4 cells, but the header in row 1 has 3"),
        ("a,b,y\n1,2,3.5\n2.5\n1,3,4.5\n", {}, "Row 3 .* has 1 cells, but the header"),
        ("a;b;y\n1;1;987\n1;2;1.850\n", {}, "decimal point or a thousands"),
        ('a,y,note\n1,2,\n2,3,"later\n3,4,\n4,5,\n', {}, "row 3: a quote is never closed"),
        ("a,a,y\n1,2,3\n", {}, "More than one column is called 'a'"),
        ("a,b,y\n1,2,3\n", {"grid": {"a": [5]}}, "Row 2 has a = '1', which the grid does not list"),
        ("a,b,y\n1,2,3\n", {"grid": {"a": 5}}, "needs a list of levels"),
        (
            "".join(
                ",".join(f"{mark}{column}" for column in range(40)) + f",{y}\n"
                for mark, y in ("ay", "b1", "c2", "b3", "c4")
            ),
            {},
            "40 axes",
        ),
    ],
)
def test_a_mistake_is_named(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, "y", **options)


@pytest.mark.parametrize(
    ("text", "cells", "scores"),
    [
        ("Name,State,params.drop,lr,y\na,finished,0,1,1\nb,finished,0,2,2\n", [(0, 1), (0, 2)], 2),
        ("a,b,y\nx,1,1\nx,2,2\nMean,,1.5\nMax,,2\nAll runs on one GPU,,\n", [("x", 1), ("x", 2)], 2),
        ("pool,b,y\nmean,1,1\nmax,1,2\n", [("max", 1), ("mean", 1)], 2),
        ("kernel,gamma,y\nlinear,-,1\nrbf,1,2\nrbf,2,3\n", [("linear",), ("rbf", 1), ("rbf", 2)], 3),
        ("run_id,metrics.y,params.a,params.b\np,9,,\nq,1,1,x\nr,2,1.0,x\n", [(1, "x"), (1.0, "x")], 2),
        ('sizes,b,y\n"100,50",λ,0.8\n"100,5",λ,0.7\n', [("100,5", "λ"), ("100,50", "λ")], 2),
        ("iter,n_resources,param_a,mean_test_y\n0,20,1,0.5\n1,60,1,0.9\n", [(20, 1), (60, 1)], 2),
    ],
)
def test_only_runs_and_their_parameters_make_the_grid(read, text, cells, scores):
    table = read(text, "y")
    assert repr([tuple(cell.values()) for cell in possible(table)]) == repr(cells)
    assert len(table.observations) == scores


def test_results_beside_a_listed_grid_are_no_axes():
    random = np.random.default_rng(0)
    results = {name: random.random(16).round(3) for name in ("valLoss", "sharpness", "y")}
    assert tables.read({"a": np.arange(16) // 4, "b": np.arange(16) % 4, **results}, "y").grid.names == (
        "a",
        "b",
    )


def test_a_row_yet_to_run_is_no_failure(read):
    assert read("a,b,status,y\n1,1,done,3\n1,2,todo,\n2,2,failed,\n", "y").failed == [(1, 1)]


def test_a_range_of_whole_numbers_is_printed_in_full(read):
    sizes = np.random.default_rng(0).integers(1_000_001, 9_000_000, 40)
    table = read("buffer_size,loss\n" + "".join(f"{size},{np.sin(size):.4f}\n" for size in sizes), "loss")
    assert f"whole numbers, from {sizes.min()} to {sizes.max()}" in str(table)
