"""How often `jtc.tables.read` finds the parameters of a generated table. Needs `JTC_DATA_DIR`.

python benchmarks/table_roles.py [--first=2000] [--turns=20]

Each turn makes a table from each grid of `fields/`, as tests/tables/generated.py says. The reader was
developed on turns below 2,000.
"""

import argparse
import collections
import os
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests/tables"))

import generated

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=2000)
    parser.add_argument("--turns", type=int, default=20)
    given, counts = parser.parse_args(), collections.Counter()
    for number, (field, grid) in enumerate(generated.fields(Path(os.environ["JTC_DATA_DIR"]))):
        for seed in range(100 * given.first + number, 100 * (given.first + given.turns), 100):
            outcome = generated.outcome(field, grid, seed)
            counts[outcome if outcome in ("right", "question") else "wrong"] += 1
            if outcome not in ("right", "question"):
                print(f"{field['name']}, seed {seed}: {outcome}")
    for outcome, count in counts.most_common():
        print(f"{outcome}: {count} of {counts.total()} ({count / counts.total():.1%})")
