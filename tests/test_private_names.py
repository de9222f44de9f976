"""The private names of scikit-learn, Optuna and JAX that jtc needs. A new version may move them."""

import ast
import inspect
import pkgutil
import types

import optuna
import pytest

from jtc.optuna import internals

SEARCH = "sklearn.model_selection._search:BaseSearchCV"
SKLEARN = [
    "sklearn.base:_fit_context",
    "sklearn.metrics._scorer:_MultimetricScorer",
    "sklearn.model_selection._validation:_fit_and_score",
    "sklearn.model_selection._validation:_insert_error_scores",
    "sklearn.model_selection._validation:_warn_or_raise_about_fit_failures",
    f"{SEARCH}._check_refit_for_multimetric",
    f"{SEARCH}._format_results",
    f"{SEARCH}._get_fitted_attr_html",
    f"{SEARCH}._get_routed_params_for_fit",
    f"{SEARCH}._get_scorers",
    f"{SEARCH}._init_callback_context",
    f"{SEARCH}._parameter_constraints",
    f"{SEARCH}._select_best_index",
]


@pytest.mark.parametrize("name", SKLEARN)
def test_scikit_learn_has(name):
    assert pkgutil.resolve_name(name)


def test_scikit_learn_keeps_several_scorers_by_name_and_takes_our_arguments():
    assert pkgutil.resolve_name(SKLEARN[1])(scorers={"f1": len})._scorers == {"f1": len}
    arguments = inspect.signature(pkgutil.resolve_name(SKLEARN[2])).parameters
    assert {"parameters", "split_progress", "score_params", "caller", "callback_ctx"} <= {*arguments}


def test_optuna_has_a_study_s_storage_and_id():
    study = optuna.create_study()
    study.enqueue_trial({"x": 1})
    storage, study_id = internals.location(study)
    assert (storage, study_id) == (study._storage, study._study_id)
    assert storage.get_all_trials(study_id)[0].system_attrs[internals.FIXED] == {"x": 1}


def test_an_optuna_distribution_says_what_it_contains():
    even = optuna.distributions.IntDistribution(0, 4, step=2)
    assert [level for level in range(7) if internals.allows(even, level)] == [0, 2, 4]


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_optuna_s_partial_fixed_sampler_keeps_its_values_and_its_base():
    inner = optuna.samplers.PartialFixedSampler({"x": 1, "y": 2}, optuna.samplers.RandomSampler())
    study = optuna.create_study(sampler=optuna.samplers.PartialFixedSampler({"x": 3}, inner))
    assert internals.pinned(study) == {"x": 3, "y": 2}


def test_optuna_4_s_constraints_are_read_as_optuna_5_reads_them():
    trial = optuna.create_trial(value=0, system_attrs={"constraints": [0.5, -1]})
    older = types.SimpleNamespace(system_attrs=trial.system_attrs)
    assert internals.constraints(older) == internals.constraints(trial) == {"0": 0.5, "1": -1}


def test_jax_detects_a_cluster_from_our_arguments():
    detect = pkgutil.resolve_name("jax._src.clusters:ClusterEnv.auto_detect_unset_distributed_params")
    assert [*inspect.signature(detect).parameters] == [
        *("coordinator_address", "num_processes", "process_id", "local_device_ids"),
        *("cluster_detection_method", "initialization_timeout"),
    ]


def test_no_other_file_imports_a_private_name_of_theirs(repository):
    importers = {
        path.relative_to(repository).as_posix()
        for path in (repository / "jtc").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] in ("sklearn", "optuna", "jax")
        if any("._" in f"{node.module}.{alias.name}" for alias in node.names)
    }
    assert importers == {"jtc/sklearn/internals.py", "jtc/experiments/hosts.py"}
