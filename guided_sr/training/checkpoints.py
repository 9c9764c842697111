"""Orbax checkpoints, which resume on any number of devices."""

from pathlib import Path

import jax
from orbax.checkpoint import v1 as ocp

from guided_sr.errors import ConfigError
from guided_sr.models.weights import by_name
from guided_sr.training.step import TrainState

FORMAT_VERSION = 1


class Checkpoints:
    """The last two states of a run. Use it in a `with` block."""

    def __init__(self, folder: Path) -> None:
        self._checkpointer = ocp.training.Checkpointer(
            folder.resolve(),
            preservation_policy=ocp.training.preservation_policies.LatestN(2),
            cleanup_tmp_directories=True,
        )

    def __enter__(self) -> "Checkpoints":
        return self

    def __exit__(self, *exception: object) -> None:
        self._checkpointer.close()

    def save(self, step: int, state: TrainState) -> None:
        """Write the state after `step` updates. A write that is cut short leaves no checkpoint."""
        header = {"format_version": FORMAT_VERSION}
        self._checkpointer.save(step, by_name(state), custom_metadata=header)

    def resume(self, fresh: TrainState) -> tuple[int, TrainState]:
        """Return the latest step and state, placed like `fresh`; or 0 and `fresh` itself."""
        if (latest := self._checkpointer.latest) is None:
            return 0, fresh
        header = self._checkpointer.metadata(latest.step).custom_metadata
        if not isinstance(header, dict) or header["format_version"] != FORMAT_VERSION:
            raise ConfigError(
                f"{self._checkpointer.directory} is from a newer guided_sr. Upgrade to resume."
            )
        template = {
            name: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=leaf.sharding)
            for name, leaf in by_name(fresh).items()
        }
        stored = self._checkpointer.load(latest.step, template)
        leaves = [stored[name] for name in template]
        return latest.step, jax.tree.unflatten(jax.tree.structure(fresh), leaves)
