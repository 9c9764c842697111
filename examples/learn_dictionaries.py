"""Super-resolution by the solver alone, with dictionaries that are learned through it."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from guided_sr import Degradation, colour, mm
from guided_sr.data import scenes

sensor = Degradation("area", 4)


def examples(seeds: range) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The target, the guide and the truth, each less its bicubic image."""
    pairs = [scenes.draw("spectral", seed, size=48) for seed in seeds]
    truth, photo = (np.stack([getattr(p, part) for p in pairs]) for part in ("target", "guide"))
    grey = colour.linear_light(colour.luminance(photo))
    truth, grey = (image - sensor.enlarge(sensor(image)) for image in (truth, grey))
    return sensor(truth), grey, truth


def loss(dictionaries: tuple, target: jax.Array, guide: jax.Array, truth: jax.Array) -> jax.Array:
    """The target's codes must explain its samples, and take the rest from the guide's."""
    found = mm.solve(target, guide, *dictionaries, kappa=3.0, operator=sensor, iterations=12)
    return jnp.mean((mm.synthesise(dictionaries[0], found.target_codes) - truth) ** 2)


start = 0.1 * jax.random.normal(jax.random.key(0), (5, 5, 8, 1))
dictionaries = start, start
optimizer, training, held_out = optax.adam(0.02), examples(range(4)), examples(range(8, 16))


@jax.jit
def step(dictionaries: tuple, state: optax.OptState) -> tuple[tuple, optax.OptState]:
    updates, state = optimizer.update(jax.grad(loss)(dictionaries, *training), state)
    return optax.apply_updates(dictionaries, updates), state


state = optimizer.init(dictionaries)
for _ in range(30):
    dictionaries, state = step(dictionaries, state)

gain = 10 * np.log10(jnp.mean(held_out[2] ** 2) / loss(dictionaries, *held_out))
print(f"On new scenes, the solver beats bicubic by {gain:.1f} dB")
assert gain > 1
