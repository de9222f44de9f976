import json

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from sklearn.datasets import load_diabetes, load_wine
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler

from jtc import InputError, Observations, datasets
from jtc.cli import main
from jtc.tasks import EstimatorTask, generate

SMALL = {"dataset": "iris", "model": "knn", "folds": 2, "axes": {"n_neighbors": [1, 5, 9, 25], "p": [1, 2]}}


@pytest.mark.parametrize(
    ("name", "model", "table", "options"),
    [
        ("RF_Dermatology_828", "random_forest", "dermatology", {"drop": ["Age"]}),
        ("ET_Dermatology_828", "extra_trees", "dermatology", {"drop": ["Age"]}),
        ("DT_Spambase_829", "decision_tree", "spambase", {"drop": ["word_freq_make"]}),
        ("SVM_Biodeg_905", "svm", "qsar_biodeg", {"positive": "NRB", "fixed": {"kernel": "poly"}}),
    ],
)
def test_cells_of_the_papers_tensors_are_reproduced(data_dir, tmp_path, name, model, table, options):
    header, *rows = (data_dir / "tables" / f"{table}.csv").read_text().splitlines()
    if table == "spambase":
        rows = train_test_split(rows, train_size=0.5, random_state=18)[0]
    (tmp_path / "table.csv").write_text("\n".join([header, *rows[table == "qsar_biodeg" :]]))
    theirs = datasets.load(name)
    task = EstimatorTask(
        dataset=tmp_path / "table.csv",
        model=model,
        axes=theirs.grid.axes,
        stratified=False,
        seed=18,
        **options,
    )
    cells = map(
        tuple, np.random.default_rng(0).integers(theirs.grid.shape, size=(100, len(theirs.grid.shape)))
    )
    # The authors' "minmax" takes one range for all the columns, and fits it on the test fold too.
    cells = [cell for cell in cells if theirs.grid.params(cell).get("scaler") != "minmax"][:4]
    ours = [result.value for result in task.results(cells, None)]
    assert ours == pytest.approx([theirs.values[cell] for cell in cells], abs=1e-6)


def test_preprocessing_is_fitted_inside_each_fold():
    features, labels = load_wine(return_X_y=True)
    scores = []
    for training, test in StratifiedKFold(5, shuffle=True, random_state=3).split(features, labels):
        rows, classes = SMOTE(random_state=3).fit_resample(features[training], labels[training])
        scaler = MinMaxScaler().fit(rows)
        pca = PCA(2).fit(scaler.transform(rows))
        model = KNeighborsClassifier(3).fit(pca.transform(scaler.transform(rows)), classes)
        reduced = pca.transform(scaler.transform(features))
        scores.append(f1_score(labels[test], model.predict(reduced[test]), average="weighted"))
    axes = {"scaler": ["minmax"], "pca": [2], "smote": [True]}
    task = EstimatorTask(dataset="wine", model="knn", axes=axes, fixed={"n_neighbors": 3}, seed=3)
    assert generate(task).values.item() == pytest.approx(np.mean(scores), abs=1e-12)


@pytest.mark.parametrize("model", ["sklearn.linear_model:Ridge", "sklearn.linear_model.Ridge", Ridge()])
def test_any_estimator_by_import_path(model):
    tensor = generate(EstimatorTask(dataset="diabetes", model=model, axes={"alpha": [0.01, 10]}))
    folds = KFold(5, shuffle=True, random_state=0)
    expected = [
        cross_val_score(Ridge(alpha), *load_diabetes(return_X_y=True), cv=folds).mean()
        for alpha in (0.01, 10)
    ]
    assert tensor.values == pytest.approx(expected)


def test_a_fraction_grows_to_the_whole_and_survives_an_interruption(tmp_path, interrupt):
    task, out = EstimatorTask(**SMALL), tmp_path / "knn.npz"
    whole = generate(task).values
    recorded = interrupt(after=3)
    with pytest.raises(KeyboardInterrupt):
        generate(task, out, fraction=0.5, seed=7)
    half = generate(task, out, fraction=0.5, seed=7).values
    assert {*map(tuple, np.argwhere(np.isfinite(half)))} == {
        *map(tuple, Observations.sample(whole, 0.5, 7).index)
    }
    generate(task, out)
    assert len(recorded) == len(set(recorded)) == 8
    assert np.array_equal(datasets.load(out).values, whole)
    with pytest.raises(InputError, match="differs in: folds"):
        generate(EstimatorTask(**{**SMALL, "folds": 3}), out)


def test_parallel_workers_give_the_same_tensor():
    task = EstimatorTask(**{**SMALL, "model": "extra_trees", "axes": {"n_estimators": [1, 2, 3]}})
    assert np.array_equal(generate(task, n_jobs=2).values, generate(task).values)


def test_a_failing_cell_is_recorded_and_the_rest_go_on(tmp_path):
    task = EstimatorTask(**{**SMALL, "axes": {"pca": [2, 50, None]}})
    with pytest.warns(UserWarning, match="1 of 3 cells failed.*n_components=50"):
        values = generate(task, tmp_path / "pca.npz").values
    assert np.isnan(values).tolist() == [False, True, False]
    records = map(json.loads, (tmp_path / "pca.journal").read_text().splitlines())
    assert [record["cell"] for record in records if "error" in record] == [[1]]
    with pytest.raises(InputError, match="1 of 1 cells failed"):
        generate(EstimatorTask(**{**SMALL, "axes": {"pca": [50]}}))


def test_a_users_table_with_text_and_gaps_reads_alike_in_any_dialect(tmp_path):
    random = np.random.default_rng(0)
    colours, sizes = random.choice(["red", "blue", "it's"], 60), random.normal(size=60).round(2)
    rows = [
        (colour, "" if row % 9 == 0 else str(size), "yes" if colour == "blue" else "no", f"id{row}")
        for row, (colour, size) in enumerate(zip(colours, sizes, strict=True))
    ]
    lines = [",".join(row) for row in [("colour", "size", "label", "id"), *rows]]
    (tmp_path / "clean.csv").write_text("\n".join(lines))
    excel = [
        line.replace(",", ";").replace(".", ",")
        for line in ["Survey", "", lines[0].upper(), *lines[1:], ",,,"]
    ]
    (tmp_path / "excel.csv").write_text("\r\n".join(excel), encoding="utf-16")
    clean, saved = (
        EstimatorTask(
            dataset=tmp_path / name, model="decision_tree", axes={"max_depth": [1]}, target="label", drop="id"
        )
        for name in ("clean.csv", "excel.csv")
    )
    assert clean.job == saved.job
    assert "positive class yes; read as categories: colour" in clean.description
    assert generate(saved).values.item() == 1


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x,y\n", {}, "empty"),
        ("x,y\n" + "1,a\n" * 9 + "2,rare\n" * 2, {}, "class 'rare' has only 2 .* 5 folds"),
        ("x,y\n1,a\n2,b\n", {"target": "z"}, "no column 'z'"),
        ("x,y\n1,a\n2,\n3,b\n", {}, "'y' needs a class in row 3"),
        ("x,y\n1,a\ninf,b\n", {}, "'x' is infinite in row 3"),
        ("x,y\n" + "".join(f"{row},a\n" for row in range(9)) + "#REF!,b\n", {}, "row 11 has '#REF!'"),
        ("x,y\n1,a\n2,a\n", {}, "from 2 to 100 classes, and has 1"),
        ("x,y\n1,a\n2,b\n", {"positive": "c"}, "Unknown positive class 'c'"),
        ("x,y\n" + "".join(f"{row},a\n" for row in range(200)) + "2oo,b\n", {}, "row 202 has '2oo'"),
    ],
)
def test_mistakes_in_a_table_are_named(tmp_path, text, options, message):
    (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        EstimatorTask(dataset=tmp_path / "mine.csv", model="knn", axes={"p": [1]}, **options)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--config.model=kn", "Did you mean knn"),
        ("--config.model=nowhere:Model", "No module named 'nowhere'"),
        ("--config.model=sklearn.cluster:KMeans", "neither a classifier nor a regressor"),
        ("--config.axes.neighbors=(1,2)", "Did you mean n_neighbors"),
        ("--config.axes.scaler=('robust',)", "Unknown scaler 'robust'"),
        ("--config.scoring=acuracy", "Did you mean accuracy"),
        ("--fraction=5", "fraction must be"),
        ("--jobs=0", "jobs"),
        (f"--config.axes.p={tuple(range(1, 30_000))}", "the limit is 10,000,000"),
    ],
    ids=lambda text: text[:30],
)
def test_mistakes_in_a_config_are_named(tmp_path, flag, message):
    with pytest.raises(SystemExit, match=message):
        main(["generate", "--config=hpo_knn", flag, f"--out={tmp_path / 'out.npz'}"])
    assert not list(tmp_path.iterdir())


def test_a_task_prints_its_grid_and_what_it_measures():
    task = EstimatorTask(**SMALL)
    assert repr(task) == f"EstimatorTask(Grid(n_neighbors[4] x p[2]): {task.description})"
    assert task.description.startswith("2-fold f1_weighted of KNeighborsClassifier on")
