"""Tables of results whose roles are known, made from the grids of other fields."""

import itertools
import json

import numpy as np
import pandas as pd

# None of these may be taken from the reader's own words alone: some are there, and some are not.
MEASURED = ["val_score", "wall_s", "peak_mb", "sharpness", "drift", "q", "Signal", "residue", "n_events"]
DERIVED = ["footprint", "size", "total_units", "load"]
REPLICATES = ["seed", "Rep", "replicate", "fold", "random_state"]


def fields(data_dir):
    manifest = json.loads((data_dir / "fields/manifest.json").read_text())
    return [
        (field, pd.read_csv(data_dir / f"fields/{field['name']}.csv", dtype=str, keep_default_na=False))
        for field in manifest
    ]


def table(field, grid, seed):
    """A data frame, and the names of its parameters that vary."""
    random = np.random.default_rng(seed)
    axes, target = field["axes"], field["target"]
    rows = grid.sample(min(len(grid), random.choice([20, 40, 80, 200, 500])), random_state=seed)
    if random.random() < 0.4:
        rows = rows.loc[rows.index.repeat(repeats := random.integers(2, 4))]
        rows[random.choice(REPLICATES)] = np.arange(len(rows)) % repeats + random.choice([0, 1, 41])
    rows = rows.reset_index(drop=True)
    count, score = len(rows), rows[target].astype(float)
    rows[target] = (score * random.normal(1, 0.01, count)).round(5)
    codes = {name: np.unique(rows[name], return_inverse=True)[1] for name in axes}

    for name in random.choice(MEASURED, random.integers(4), replace=False):
        effects = sum(random.normal(size=code.max() + 1)[code] for code in codes.values())
        signal = [effects / effects.std(), (score - score.mean()) / score.std()][random.integers(2)]
        values = np.exp(3 + 0.5 * signal.clip(-4, 4) + random.choice([0.05, 0.2]) * random.normal(size=count))
        rows[name] = (
            values.round().astype(int) if name == "n_events" else values.round(random.choice([2, 4, 12]))
        )
    if random.random() < 0.3:
        first, second = random.choice(axes, 2, replace=False)
        rows[random.choice(DERIVED)] = 37 * (codes[first] + 2) * (3 * codes[second] + 5) + 11
    bookkeeping = {
        "id": np.arange(count) + 1,
        "run_name": [f"run-{number:x}" for number in random.integers(2**24, size=count)],
        "when": pd.date_range("2031-01-01", periods=count, freq="37min").astype(str),
        "host": random.choice(["node1", "node2", "node3"], count),
        "notes": random.choice(["", "", "", "redo", "looks odd"], count),
        "status": "finished",
        "artifacts": [f"/data/out/{number}" for number in range(count)],
    }
    for name in itertools.compress(bookkeeping, random.random(len(bookkeeping)) < 0.35):
        rows[name] = bookkeeping[name]
    return rows[random.permutation(rows.columns)], {name for name in axes if codes[name].max() > 0}


def outcome(field, grid, seed):
    """ "right", "question", or what went wrong."""
    from jtc import InputError, tables

    frame, axes = table(field, grid, seed)
    try:
        found = tables.read(frame, field["target"]).grid
    except InputError as error:
        return "question" if "--axes=" in str(error) else f"refused: {error}"
    varied = {name for name, levels in found.axes.items() if len(levels) > 1}
    return "right" if varied == axes else f"took {sorted(varied - axes)} and missed {sorted(axes - varied)}"
