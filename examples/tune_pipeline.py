"""Tunes a pipeline over 1,008 candidates with four searches, and compares their scores, fits and time.

python examples/tune_pipeline.py
"""

import time

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, RandomizedSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from jtc.sklearn import CompletionSearchCV

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), train_size=0.5, random_state=0)
pipeline = Pipeline([("scale", "passthrough"), ("reduce", PCA(random_state=0)), ("svm", SVC())])
grid = {
    "scale": ["passthrough", StandardScaler(), MinMaxScaler()],
    "reduce__n_components": [4, 8, 16, 32],
    "svm__kernel": ["rbf", "sigmoid"],
    "svm__C": np.logspace(-2, 3, 6),
    "svm__gamma": np.logspace(-5, 1, 7),
}
shared = {"estimator": pipeline, "cv": 3, "n_jobs": -1}
searches = [
    CompletionSearchCV(param_grid=grid, n_iter=40, random_state=0, **shared),
    RandomizedSearchCV(param_distributions=grid, n_iter=40, random_state=0, **shared),
    HalvingGridSearchCV(param_grid=grid, min_resources=100, random_state=0, **shared),
    GridSearchCV(param_grid=grid, **shared),
]

print(f"{'':20}{'CV score':>10}{'Test score':>12}{'Fits':>7}{'Seconds':>9}")
for search in searches:
    start = time.perf_counter()
    search.fit(X, y)
    seconds, fits = time.perf_counter() - start, len(search.cv_results_["params"]) * search.n_splits_
    scores = f"{search.best_score_:10.4f}{search.score(X_test, y_test):12.4f}"
    print(f"{type(search).__name__:20}{scores}{fits:7}{seconds:9.1f}", flush=True)
print("Importance of each parameter:", searches[0].completion_.importance())
