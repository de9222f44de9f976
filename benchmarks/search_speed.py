"""The time of an ask, beside GPSampler's, with its memory and its compiled programs.

python benchmarks/search_speed.py
"""

import resource
import time

import jax
import numpy as np
import optuna
import search_functions
import search_peers

import jtc
from jtc.report.tables import markdown

COUNTS, ASKS = (100, 500, 2000), 5
SPACE, LOSS = search_functions.FUNCTIONS["wells_6"]


def median_seconds(step) -> float:
    """After one step, which may compile or start a fit from nothing."""
    step()
    return float(np.median([step() for _ in range(ASKS)]))


def ours(space: dict, loss, count: int, **options) -> float:
    search = jtc.Search(space, maximize=False, **options)
    for params in search.ask(count):
        search.tell(params, loss(**params))

    def step() -> float:
        start = time.perf_counter()
        [params] = search.ask()
        seconds = time.perf_counter() - start
        search.tell(params, loss(**params))
        return seconds

    return median_seconds(step)


def sampled(sampler, count: int) -> float:
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(lambda trial: LOSS(**search_peers.suggest(trial, SPACE)), count)
    study.sampler = sampler

    def step() -> float:
        start, trial = time.perf_counter(), study.ask()
        params = search_peers.suggest(trial, SPACE)
        seconds = time.perf_counter() - start
        study.tell(trial, LOSS(**params))
        return seconds

    return median_seconds(step)


if __name__ == "__main__":
    from jtc.optuna import CompletionSampler

    compiled = []
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, *_, **__: compiled.append(event) if event.endswith("backend_compile_duration") else None
    )
    jtc.optimize(lambda params: LOSS(**params), SPACE, COUNTS[0], maximize=False, progress=False)
    times = {"jtc.Search": [ours(SPACE, LOSS, count) for count in COUNTS]}
    times["CompletionSampler"] = [sampled(CompletionSampler(seed=0), count) for count in COUNTS]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"From 0 to {COUNTS[-1]:,} trials: {len(compiled)} compiled programs, and a peak of {peak:.2f} GB")
    times["GPSampler"] = [sampled(optuna.samplers.GPSampler(seed=0), count) for count in COUNTS]
    lines = [[title, *np.round(seconds, 3)] for title, seconds in times.items()]
    print(markdown(["Seconds an ask", *(f"{count:,} trials" for count in COUNTS)], lines))

    shares = dict.fromkeys("abcde", range(0, 101, 5))
    for title, where in (
        ("any", None),
        ("only those that sum to 100", lambda params: sum(params.values()) == 100),
    ):
        seconds = ours(shares, lambda a, b, **_: (a - 50) ** 2 + (b - 30) ** 2, 30, where=where)
        print(f"Five shares in steps of 5, {title}: {seconds:.3f} s an ask")
