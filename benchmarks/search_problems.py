"""What the search's benchmarks optimise: measured grids, and functions of ranges. Needs `JTC_DATA_DIR`.

Those that are `KEPT_BACK` had no part in the search's design.
"""

import dataclasses
import functools
from collections.abc import Callable, Mapping

import fields_data
import numpy as np
import protocol
import search_functions

import jtc

GRIDS = (
    *("direct_arylation", "suzuki_coupling", "suzuki_conversion", "antitoxin_pard3", "influenza_site_b"),
    *("gpu_convolution_a100", "gpu_dedispersion_mi250x", "storm_wordcount_3d", "storm_wordcount_6d"),
    *("multigrid_hsmgp", "distributed_training_cnn", "mnist_training", "unet_training", "rice_factorial"),
    *("latent_svm", "nmt_sw_en", "SVM_Biodeg_905", "FCNN_Spambase_905_50"),
)
KEPT_BACK = (
    *("aryl_amination", "gpu_gemm_rtx3090", "gpu_point_in_polygon", "storm_rolling_sort", "x264_encoding"),
    *("distributed_training_rnn", "llm_tensorrt_nvidia", "cotton_factorial", "soybean_trial"),
    "nasbench201_imagenet16_120",
)
MORE_FIELDS = (  # The last four were kept back.
    *("crossed_barrel", "lipids_hela", "trna_domingo", "syr2k_sm", "ppo_variants_ant", "few_shot_agnews"),
    *("crispr_pairs_epcam", "antibody_cr6261", "promoters_core", "ppo_variants_hopper"),
)
TWO_OBJECTIVES = (
    *("direct_arylation", "storm_wordcount_6d", "distributed_training_cnn", "mnist_training"),
    *("storm_rolling_sort", "llm_vllm_accelerators", "unet_training", "soybean_trial"),
)
FIDELITIES = ("distributed_training_cnn", "distributed_training_rnn", "mnist_training", "unet_training")
# These axes are the context of a run and not a choice, so they are held at their first level.
_CONTEXT = {"influenza_site_b": "strain", "gpu_point_in_polygon": "gpu"}


@dataclasses.dataclass(frozen=True)
class Outcome:
    name: str
    maximize: bool
    log_scale: bool = False

    def score(self, values):
        """On the scale of the regret, with higher better."""
        return (1 if self.maximize else -1) * (np.log(values) if self.log_scale else np.asarray(values))


@dataclasses.dataclass(frozen=True, eq=False)
class Problem:
    """`evaluate` gives None for a failure. `sample` has outcomes: of every cell, or of random points."""

    space: dict | list[dict]
    outcomes: list[Outcome]
    evaluate: Callable[[dict], Mapping[str, float] | None]
    sample: Mapping[str, np.ndarray]
    index: np.ndarray | None = None  # On a grid, the levels of each cell of `sample`.
    cost: str | None = None
    fidelity: str | None = None

    @property
    def limit(self) -> tuple[float | None, float | None]:
        """On the second outcome: it excludes the half of the cells in which the best one lies."""
        first, second = self.outcomes
        values = self.sample[second.name]
        middle = float(np.median(values))
        return (
            (None, middle)
            if values[first.score(self.sample[first.name]).argmax()] > middle
            else (middle, None)
        )


@functools.cache
def load(name: str) -> Problem:
    if name in search_functions.FUNCTIONS:
        return _function(*search_functions.FUNCTIONS[name])
    return _field(name) if name in fields_data.manifest() else _tensor(name)


def _field(name: str) -> Problem:
    entry, columns = fields_data.manifest()[name], fields_data.columns(name)
    axes = [axis for axis in entry["axes"] if axis != _CONTEXT.get(name)]
    if name in _CONTEXT:
        context = columns[_CONTEXT[name]]
        columns = {title: column[context == np.unique(context)[0]] for title, column in columns.items()}
    outcomes = [Outcome(entry["target"], entry["maximize"], entry["log_scale"])]
    outcomes += [Outcome(*entry["second"].values())] if "second" in entry else []
    measured = {title: columns[title] for title in {entry.get("cost"), *(o.name for o in outcomes)} if title}
    table = _table({axis: columns[axis] for axis in axes}, measured, outcomes)
    return dataclasses.replace(table, cost=entry.get("cost"), fidelity=entry.get("fidelity"))


def _tensor(name: str) -> Problem:
    values = protocol.load(name)
    cells = np.argwhere(~np.isnan(values))
    if name.startswith("nasbench"):
        cells = np.char.add("operation ", np.array(list("abcde"))[cells])
    axes = {f"axis_{number}": levels for number, levels in enumerate(cells.T)}
    return _table(axes, {"score": values[~np.isnan(values)]}, [Outcome("score", name != "latent_svm")])


def _table(axes: dict, measured: dict, outcomes: list[Outcome]) -> Problem:
    row_of = {
        cell: row for row, cell in enumerate(zip(*(levels.tolist() for levels in axes.values()), strict=True))
    }

    def evaluate(params: dict) -> dict[str, float] | None:
        row = row_of.get(tuple(params[axis] for axis in axes))
        return None if row is None else {title: float(column[row]) for title, column in measured.items()}

    space = {axis: np.unique(levels).tolist() for axis, levels in axes.items()}
    index = np.stack([np.unique(levels, return_inverse=True)[1] for levels in axes.values()], axis=1)
    return Problem(space, outcomes, evaluate, measured, index)


def _function(space, function) -> Problem:
    def evaluate(params: dict) -> dict[str, float]:
        return {"loss": float(function(**params))}

    class Sample(dict):
        def __missing__(self, _):
            grid = jtc.Grid(space)
            cells = grid.as_cells(grid.region().sample(200, np.random.default_rng(0)))
            return self.setdefault(
                "loss", np.array([evaluate(grid.params_of(cell))["loss"] for cell in cells])
            )

    return Problem(space, [Outcome("loss", False)], evaluate, Sample())
