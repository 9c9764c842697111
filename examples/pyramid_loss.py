"""The Laplacian pyramid as a loss, which pulls from further away than a pixel loss does."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax

from guided_sr import pyramid


def spot(centre: jax.Array) -> jax.Array:
    distances = jnp.indices((128, 128)) - centre[:, None, None]
    return jnp.exp(-jnp.sum(distances**2, axis=0) / 8)[..., None]


def pixel_loss(a: jax.Array, b: jax.Array) -> jax.Array:
    return jnp.sum((a - b) ** 2)


def pyramid_loss(a: jax.Array, b: jax.Array) -> jax.Array:
    """Coarse levels have fewer and fainter pixels, so they get more weight."""
    levels = pyramid.decompose(a - b, depth=5)
    return sum(16.0**index * jnp.sum(level**2) for index, level in enumerate(levels))


def miss(loss: Callable) -> float:
    """Look for a spot by gradient descent, starting 28 pixels away."""
    wanted, centre = jnp.array([74.0, 70.0]), jnp.array([54.0, 50.0])
    gradient = jax.jit(jax.grad(lambda centre: loss(spot(centre), spot(wanted))))
    optimizer = optax.adam(optax.cosine_decay_schedule(1.0, 200), eps=1e-3)
    state = optimizer.init(centre)
    for _ in range(200):
        updates, state = optimizer.update(gradient(centre), state)
        centre += updates
    return float(jnp.linalg.norm(centre - wanted))


by_pixels, by_pyramid = miss(pixel_loss), miss(pyramid_loss)
print(f"Missed by {by_pixels:.1f} px with a pixel loss, and {by_pyramid:.1f} with the pyramid")
assert by_pyramid < 0.5 < by_pixels
