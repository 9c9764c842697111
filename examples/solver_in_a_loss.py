"""The solver inside your own jitted loss: learn a sensor's unknown gains through it."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from guided_sr import mm

rng = np.random.default_rng(0)
coarse, sharp = rng.normal(size=(16, 48)), rng.normal(size=(32, 48))
codes = rng.normal(size=(64, 48)) * (rng.random((64, 48)) < 0.08)
true_gains = rng.uniform(0.6, 1.4, 16)
target, guide = true_gains * (codes @ coarse.T), codes @ sharp.T


@jax.jit
@jax.value_and_grad
def disagreement(gains: jax.Array) -> jax.Array:
    """With the right gains, the target's codes explain the guide too."""
    # A few tens of iterations give a smoother gradient than hundreds do.
    solution = mm.solve(target / gains, guide, coarse, sharp, iterations=50)
    return jnp.mean((solution.target_codes @ sharp.T - guide) ** 2)


gains, optimizer = jnp.ones(16), optax.adam(optax.cosine_decay_schedule(0.03, 100))
state = optimizer.init(gains)
for _ in range(100):
    updates, state = optimizer.update(disagreement(gains)[1], state)
    gains += updates

before, after = (np.abs(guess - true_gains).mean() for guess in (1, gains))
print(f"Error of the gains: {before:.3f} before, {after:.3f} after")
assert after < before / 4
