"""Learn convolutional dictionaries for a task, by differentiating through the solver."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from guided_sr import Degradation, colour, mm
from guided_sr.data import scenes
from guided_sr.resample import blur

reduce = Degradation("bicubic", 4)


def examples(seeds: range) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The fine detail of the bicubic image and of the guide, and what bicubic leaves out."""
    pairs = [scenes.draw("spectral", seed, size=48) for seed in seeds]
    truth, guide = (np.stack([getattr(p, part) for p in pairs]) for part in ("target", "guide"))
    bicubic, grey = reduce.enlarge(reduce(truth)), colour.linear_light(colour.luminance(guide))
    return bicubic - blur(bicubic, 3), grey - blur(grey, 3), truth - bicubic


def loss(dictionaries: dict, target: jax.Array, guide: jax.Array, missing: jax.Array) -> jax.Array:
    """Code the two inputs together, and decode the target's codes with a third dictionary."""
    found = mm.solve(target, guide, dictionaries["target"], dictionaries["guide"], iterations=6)
    return jnp.mean((mm.synthesise(dictionaries["detail"], found.target_codes) - missing) ** 2)


start = 0.1 * jax.random.normal(jax.random.key(0), (5, 5, 12, 1))
dictionaries = {"target": start, "guide": start, "detail": 0 * start}
optimizer, training, held_out = optax.adam(0.01), examples(range(8)), examples(range(8, 16))


@jax.jit
def step(dictionaries: dict, state: optax.OptState) -> tuple[dict, optax.OptState]:
    updates, state = optimizer.update(jax.grad(loss)(dictionaries, *training), state)
    return optax.apply_updates(dictionaries, updates), state


state = optimizer.init(dictionaries)
for _ in range(150):
    dictionaries, state = step(dictionaries, state)

gain = 10 * np.log10(jnp.mean(held_out[2] ** 2) / loss(dictionaries, *held_out))
print(f"On new scenes, the dictionaries beat bicubic by {gain:.1f} dB")
assert gain > 0.5
