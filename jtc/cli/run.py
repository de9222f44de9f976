"""Usage: jtc run --config=NAME_OR_FILE [--workdir=DIR] [--config.FIELD=VALUE ...]

Runs an experiment, and writes results.csv, results.md, figure.png and config.json to the work folder.
The folder is a new one under runs/ unless given. A given one resumes if its config is the same.

  --config.seeds=256  --config.fractions='(0.01,0.05)'  --config.model.rank='(1,3,5)'
  --config.tensors='("FCNN_Spambase_905_50",)'  --config.model.name=my_model.py:MyModel

Across hosts, give each --coordinator=HOST:PORT --processes=N --process_id=I, or --coordinator=auto.
"""

import dataclasses
import hashlib
import importlib.metadata
import inspect
import json
import platform
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
from absl import flags

from jtc import config as defaults
from jtc.cli import configs, use_every_core
from jtc.errors import InputError, check_choice
from jtc.experiments import hosts
from jtc.experiments.plan import Experiment, Method, expand_methods
from jtc.experiments.sweep import Results, Sweep
from jtc.io import files
from jtc.models import registry
from jtc.report import figures, tables
from jtc.space import levels


def main(arguments: Sequence[str]) -> None:
    values = flags.FlagValues()
    given = flags.DEFINE_string("workdir", None, "The folder for the results.", flag_values=values)
    cluster = (
        flags.DEFINE_string("coordinator", None, "HOST:PORT of process 0, or auto.", flag_values=values),
        flags.DEFINE_integer("processes", None, "The number of processes.", flag_values=values),
        flags.DEFINE_integer("process_id", None, "This one's number, from 0.", flag_values=values),
    )
    use_every_core()
    path, config = configs.parse(arguments, values, "configs", __doc__)
    if "graph" in config:
        from jtc.cli import match_sweep

        if any(flag.present for flag in cluster):
            raise InputError("A graph's sweep runs in one process, so it takes no --coordinator.")
        return match_sweep.run(config, lambda: Path(given.value) if given.value else _new_workdir(path.stem))
    config = _with_defaults(config, defaults.experiment().to_dict())
    hosts.join(cluster[0].value, cluster[1].value, cluster[2].value)
    experiment = to_experiment(config)
    sweep = Sweep(experiment)

    methods = [_resolved(method) for method in experiment.methods]
    identity = {name: value for name, value in config.items() if name not in ("measure", "plot_by")}
    identity["resolved models"] = methods
    if len(set(hosts.gather(json.dumps(identity)))) > 1:
        raise InputError("The processes were given different configs.")
    if not hosts.is_writer():
        sweep.run(None)
        return
    workdir = Path(given.value) if given.value else _new_workdir(path.stem)
    with sweep.open_journal(workdir, identity) as journal:
        print(f"Work folder: {workdir}", file=sys.stderr)
        about = {"config": config, "methods": methods, "versions": _versions()}
        files.write_text(workdir / "config.json", json.dumps(about, indent=2) + "\n")
        results = sweep.run(journal)
        jax.distributed.shutdown()  # The others would not wait long for the figure to be drawn.
        print(_write_results(results, config, workdir))
    print(f"Results: {workdir / 'results.csv'}")


def to_experiment(config: Mapping[str, Any]) -> Experiment:
    models = [("", config["model"])]
    for label, fields in config["peers"].items():
        if not isinstance(fields, Mapping):
            raise InputError(f"peers.{label} must hold a model's fields, not {fields!r}.")
        models.append((label, {"name": label, **fields}))
    methods = expand_methods(models, config["training"], config["ensemble"])
    own = {field.name for field in dataclasses.fields(Experiment)} - {"methods"}
    experiment = Experiment(methods=methods, **{name: config[name] for name in own})
    check_choice(
        "measure",
        config["measure"],
        [name for name in tables.MEASURES if config["timed"] or "seconds" not in name],
    )
    swept = dict.fromkeys(name for method in methods for name in method.swept)
    check_choice(
        "plot_by",
        config["plot_by"],
        ["model", "rank", "fraction", "history_fraction", *_field_names(methods), *swept],
    )
    return experiment


def _field_names(methods: Sequence[Method]) -> list[str]:
    return [name for method in methods for member in method.members for name in member.fields()]


def _with_defaults(config: Mapping[str, Any], default: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    merged = dict(default)
    for name, value in config.items():
        check_choice("field of the config:", f"{prefix}{name}", [f"{prefix}{known}" for known in default])
        if isinstance(default[name], dict):
            if not isinstance(value, dict):
                raise InputError(f"{name} holds fields of its own, as in --config.{name}.FIELD=VALUE.")
            value = (
                _with_defaults(value, default[name], f"{name}.")
                if name == "ensemble"
                else default[name] | value
            )
        elif isinstance(default[name], tuple):
            value = tuple(value) if isinstance(value, tuple | list) else (value,)
        merged[name] = value
    return merged


def _new_workdir(name: str) -> Path:
    Path("runs").mkdir(exist_ok=True)
    return Path(
        "runs", Path(tempfile.mkdtemp(prefix=time.strftime(f"{name}-%Y%m%d-%H%M%S-"), dir="runs")).name
    )


def _resolved(method: Method) -> dict[str, Any]:
    """Every setting of a method, defaults included. A fork's source counts as one."""
    members = []
    for member in method.members:
        about = {"model": registry.name_of(member), "training": vars(method.training.for_model(member))}
        about |= {"fields": {name: levels.encode(value) for name, value in member.fields().items()}}
        if about["model"] not in registry.BUILT_IN:
            about["source"] = hashlib.sha256(Path(inspect.getfile(type(member))).read_bytes()).hexdigest()
        members.append(about)
    return {"name": method.name, **(vars(method.estimator) if method.estimator else {}), "members": members}


def _versions() -> dict[str, Any]:
    packages = {
        name: importlib.metadata.version(name) for name in ("jtc", "jax", "jaxlib", "optax", "flax", "numpy")
    }
    return {
        **packages,
        "python": platform.python_version(),
        "devices": [each.device_kind for each in jax.devices()],
    }


def _write_results(results: Results, config: Mapping[str, Any], workdir: Path) -> str:
    """Writes the files, and returns the Markdown."""
    files.write_text(workdir / "results.csv", tables.to_csv(results.rows))
    measures = dict.fromkeys(
        [config["measure"], *(("seconds", "compile_seconds", "parameters") * config["timed"])]
    )
    shares = ", ".join(f"{100 * fraction:g}%" for fraction in config["fractions"])
    sections = [
        f"{shares} of the cells observed; mean ± standard deviation over {config['seeds']} seeds.",
        *(tables.summary(results.rows, measure) for measure in measures),
        tables.best_cells(results.best),
    ]
    text = "\n\n".join(filter(None, sections)) + "\n"
    files.write_text(workdir / "results.md", text)
    with files.replacing(workdir / "figure.png") as file:
        figures.results_figure(results.rows, config["measure"], config["plot_by"]).savefig(
            file, format="png", dpi=120
        )
    return text
