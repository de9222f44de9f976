"""Runs at the start of a sweep's program, in its own Python, and copies what `wandb.log` is given to jtc."""

import contextlib
import functools
import importlib.machinery
import importlib.util
import itertools
import json
import os
import sys

_iterations = itertools.count(1)  # For early stopping, W&B counts how often the metric was logged.


def _numbers(data, prefix=""):
    for name, value in data.items():
        if isinstance(value, dict):
            yield from _numbers(value, f"{prefix}{name}.")
        elif not isinstance(value, str):
            with contextlib.suppress(Exception):  # An image, a table or a tensor of many numbers.
                yield f"{prefix}{name}", float(value)


def _copying(log):
    @functools.wraps(log)
    def copy(run, data, *others, **options):
        log(run, data, *others, **options)
        numbers = dict(_numbers(data))
        if os.environ["JTC_METRIC"] in numbers:
            numbers["_iteration"] = next(_iterations)
        with open(os.environ["JTC_LOGGED"], "a") as pipe:
            pipe.write(json.dumps(numbers) + "\n")

    return copy


class _Finder:
    """Waits for the program to import wandb, which takes seconds."""

    def find_spec(self, name, path=None, target=None):
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == "wandb.sdk.wandb_run" else None
        if spec is not None:
            execute = spec.loader.exec_module

            def patched(module):
                execute(module)
                module.Run.log = _copying(module.Run.log)

            spec.loader.exec_module = patched
        return spec


sys.meta_path.insert(0, _Finder())
_others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
if _hidden := importlib.machinery.PathFinder.find_spec("sitecustomize", _others):
    _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))
