"""A paper's own code: a loss, and a measure. Each config writes results.tex and figure.pdf.

python run.py --config=examples/paper/accuracy.py --workdir=runs/accuracy
python run.py --config=examples/paper/regret.py --workdir=runs/regret
"""

import jax.numpy as jnp
import numpy as np

from jtc.models import CPDS


class RobustCPDS(CPDS):
    """Errors beyond `reach` count in proportion, and not by their square."""

    reach: float = 0.1

    def loss(self, predicted, value):
        return 2 * self.reach * (jnp.hypot(predicted - value, self.reach) - self.reach)


def tail_error(truth, predicted):
    return np.quantile(np.abs(predicted - truth), 0.9)
