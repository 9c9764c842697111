"""One update, with the batch shared among all devices."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import AxisType, Mesh, PartitionSpec
from jaxtyping import Array, PyTree

from guided_sr.data.patches import Batch
from guided_sr.errors import ConfigError
from guided_sr.sensor.degradation import Degradation
from guided_sr.training.losses import Metrics

BATCH_AXIS = "batch"

_CPU_PASS = 1200


class TrainState(NamedTuple):
    """All that a checkpoint needs besides its step."""

    params: PyTree
    """Under `generator` and, with an adversarial loss, `discriminator`."""
    optimizer: optax.OptState


Step = Callable[[TrainState, Batch], tuple[TrainState, Metrics]]
Steps = Callable[[TrainState, Sequence[Batch]], tuple[TrainState, Metrics]]


def make_mesh() -> Mesh:
    """Put every device on one axis. `jax.make_mesh` would refuse GPUs of several nodes."""
    return Mesh(np.array(jax.devices()), (BATCH_AXIS,), axis_types=(AxisType.Auto,))


def count_passes(batch_size: int, micro_batch_size: int, mesh: Mesh, features: int) -> int:
    """In how many passes a device gets through its patches, whose maps have `features` pixels."""
    share, left_over = divmod(batch_size, mesh.size)
    if left_over:
        raise ConfigError(
            f"batch_size is {batch_size}, which does not divide over {mesh.size} devices. "
            f"Use a multiple, such as {(share + 1) * mesh.size}."
        )
    per_pass = micro_batch_size or share
    if not micro_batch_size and jax.default_backend() == "cpu":
        # Enough to outweigh the work on the kernels, and few enough to stay in the cache.
        per_pass = max(n for n in range(1, 1 + max(_CPU_PASS // features, 1)) if not share % n)
    if share % per_pass:
        raise ConfigError(
            f"micro_batch_size is {per_pass}, which does not divide each device's {share} patches."
        )
    return share // per_pass


def make_step(
    loss: Callable[[PyTree, Batch], tuple[Array, Metrics]],
    optimizer: optax.GradientTransformation,
    mesh: Mesh,
    passes: int,
) -> Step:
    """Return the jitted update. It consumes the state that it is given."""
    gradient = jax.grad(loss, has_aux=True)

    # Written per device so that gradients are exchanged once a step, and not once a pass.
    @jax.shard_map(
        mesh=mesh,
        in_specs=(PartitionSpec(), PartitionSpec(BATCH_AXIS)),
        out_specs=PartitionSpec(),
        check_vma=False,
    )
    def mean_gradient(params: PyTree, share: Batch) -> tuple[PyTree, Metrics]:
        def accumulate(total: PyTree, micro_batch: Batch) -> tuple[PyTree, Metrics]:
            part, metrics = gradient(params, micro_batch)
            return jax.tree.map(jnp.add, total, part), metrics

        micro_batches = jax.tree.map(lambda x: x.reshape(passes, -1, *x.shape[1:]), share)
        total, metrics = jax.lax.scan(accumulate, optax.tree.zeros_like(params), micro_batches)
        means = optax.tree.scale(1 / passes, total), jax.tree.map(jnp.mean, metrics)
        return jax.lax.pmean(means, BATCH_AXIS)

    @partial(jax.jit, donate_argnums=0)
    def step(state: TrainState, batch: Batch) -> tuple[TrainState, Metrics]:
        gradients, metrics = mean_gradient(state.params, batch)
        updates, optimizer_state = optimizer.update(gradients, state.optimizer, state.params)
        params = optax.apply_updates(state.params, updates)
        metrics["gradient_norm"] = optax.tree.norm(gradients["generator"])
        metrics["weight_norm"] = optax.tree.norm(params)
        return TrainState(params, optimizer_state), metrics

    return step


def make_steps(step: Step, degradations: Sequence[Degradation]) -> Steps:
    """Return several updates as one dispatch, which is compiled once for any order of kinds."""
    kinds = list(dict.fromkeys(degradation.kind for degradation in degradations))

    def declared(batch: Batch, kind: str) -> Batch:
        degradation = replace(batch.observation.degradation, kind=kind)
        return batch._replace(observation=batch.observation._replace(degradation=degradation))

    def step_as(kind: str, state: TrainState, batch: Batch) -> tuple[TrainState, Metrics]:
        return step(state, declared(batch, kind))

    @partial(jax.jit, donate_argnums=0)
    def scanned(state: TrainState, indices: Array, *batches: Batch) -> tuple[TrainState, Metrics]:
        branches = [partial(step_as, kind) for kind in kinds]
        stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *batches)
        return jax.lax.scan(
            lambda state, turn: jax.lax.switch(turn[0], branches, state, turn[1]),
            state,
            (indices, stacked),
        )

    def steps(state: TrainState, batches: Sequence[Batch]) -> tuple[TrainState, Metrics]:
        if len(batches) == 1:
            return step(state, batches[0])
        indices = np.array([kinds.index(batch.observation.degradation.kind) for batch in batches])
        return scanned(state, indices, *(declared(batch, kinds[0]) for batch in batches))

    return steps
