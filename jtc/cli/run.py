"""`jtc run`."""

import atexit
import functools
import gc
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from jtc.cli import configs
from jtc.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    configs.add_argument(parser, "configs")
    parser.add_argument("--workdir", metavar="DIR", help="the work folder; by default a new one under runs/")
    add = parser.add_argument_group("across hosts").add_argument
    add("--coordinator", metavar="HOST:PORT", help="the address of process 0, or auto")
    add("--processes", metavar="N", type=int, help="the number of processes")
    add("--process_id", metavar="I", type=int, help="this one's number, from 0")


def run(given: Namespace) -> None:
    """Runs an experiment, and writes its results, tables, figures and settings to the work folder.

    A given folder resumes if its config is the same. To change a config:

      --config.seeds=256  --config.fractions='(0.01,0.05)'  --config.model.rank='(1,3,5)'
      --config.tensors='("FCNN_Spambase_905_50",)'  --config.model.name=my_model.py:MyModel
    """
    # Imports and tracing make many lasting objects, which the collector would search again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from jtc import backend
    from jtc.experiments import hosts, runner

    backend.use_every_core()
    path, config = configs.load(given.config, given.overrides, "configs")
    cluster = given.coordinator, given.processes, given.process_id
    if "graph" in config and cluster != (None, None, None):
        raise InputError("A graph's sweep runs in one process, so it takes no --coordinator.")
    hosts.join(*cluster)
    if "graph" in config:
        from jtc.experiments.graph_sweep import GraphSweep

        runner.run(GraphSweep(config), given.workdir, path.stem)
    elif "searchers" in config:
        from jtc.config import search_experiment
        from jtc.experiments.search_sweep import SearchSweep

        runner.run(SearchSweep(config, search_experiment().to_dict()), given.workdir, path.stem)
    else:
        from jtc.config import experiment
        from jtc.experiments.tensor_sweep import TensorSweep

        is_spare = functools.partial(
            _is_left_over, [flag.removeprefix("--config.").partition("=")[0] for flag in given.overrides]
        )
        runner.run(TensorSweep(config, experiment().to_dict(), is_spare), given.workdir, path.stem)


def _is_left_over(changed: Sequence[str], setting: str) -> bool:
    """Whether the config's file has this setting for models or a history that the flags have replaced."""

    def overlaps(name: str) -> bool:
        return any(f"{name}.".startswith(f"{flag}.") or flag.startswith(f"{name}.") for flag in changed)

    if setting.startswith("model."):
        return "model.name" in changed and not overlaps(setting)
    return any(map(overlaps, ("model", "peers", "ensemble.aggregate", "history_fractions"))) and not overlaps(
        setting
    )
