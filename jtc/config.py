"""The config that every experiment starts from. docs/experiments.md describes its fields."""

from ml_collections import ConfigDict, FieldReference


def experiment() -> ConfigDict:
    """The default experiment, for a config file's `get_config()` to change and return.

    Returns:
      A new `ConfigDict`. Give a field of its `model`, `peers` or `training` a tuple to run each value.

    Examples:
      >>> import jtc
      >>> config = jtc.config.experiment()
      >>> config.model = {"name": "cpds", "rank": (1, 3, 5)}
      >>> config.tensors, config.fractions, config.seeds
      (('nas_digits',), (0.05,), 5)
    """
    config = ConfigDict()
    config.tensors = ("nas_digits",)
    config.fractions = (0.05,)
    config.design = FieldReference("random", field_type=object)  # A name, or a tuple of names.
    config.seeds = 5
    config.first_seed = 0

    config.model = {"name": "cpds"}
    config.peers = {}
    config.training = {}
    config.ensemble = {
        "aggregate": (),
        "folds": (0,),
        "finetune": (False,),
        "mixed": False,
        "show_members": True,
    }

    config.descriptors = {}
    config.history = ()
    config.history_fractions = (0.0,)

    config.score_on = "hidden"
    config.measures = ()
    config.measure = "mae"
    config.baseline = ""
    config.plot_by = "model"
    config.log_axes = ""
    config.keep = ()
    config.timed = False
    config.top = 0
    config.maximize = True
    return config


def search_experiment() -> ConfigDict:
    """The default experiment on searches, which gives each searcher's regret after each evaluation.

    Returns:
      A new `ConfigDict`. Give a field of one of its `searchers` a tuple to run each value.
    """
    config = ConfigDict()
    config.tensors = ("nas_digits",)
    config.searchers = {"random": {}, "best": {}}
    config.budget = 50
    config.seeds = 5
    config.first_seed = 0
    config.maximize = True

    config.marks = ()
    config.baseline = ""
    config.log_axes = ""
    return config
