"""A fork of CPD that penalises curvature. Unlike CPD-S, it lets a factor rise or fall freely at its ends.

python run.py --config=examples/fork_config.py
"""

import jax
import jax.numpy as jnp

from jtc.models import CPD


class CurvedCPD(CPD):
    stiffness: float = 0.1

    def penalty(self, params: list[jax.Array]) -> jax.Array:
        bends = [jnp.sum(jnp.diff(factor, n=2, axis=0) ** 2) for factor in params if len(factor) > 2]
        return self.stiffness * jnp.sum(jnp.array(bends))
