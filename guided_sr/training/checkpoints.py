"""Orbax checkpoints, which resume on any number of devices."""

import shutil
from collections.abc import Callable
from pathlib import Path

import jax
from orbax.checkpoint import v1 as ocp

from guided_sr._support import distributed
from guided_sr.errors import ConfigError
from guided_sr.models.weights import by_name, fingerprint
from guided_sr.training.step import TrainState

FORMAT_VERSION = 1


class Checkpoints:
    """The last two states of a run. Use it in a `with` block."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._writer: ocp.training.Checkpointer | None = None

    def __enter__(self) -> "Checkpoints":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._writer:
            self._writer.close()

    def save(self, step: int, state: TrainState) -> None:
        """Write the state after `step` updates. A write that is cut short leaves no checkpoint."""
        # Not before `resume` has removed what is damaged, as it reads every checkpoint's header.
        self._writer = self._writer or ocp.training.Checkpointer(
            self._folder,
            preservation_policy=ocp.training.preservation_policies.LatestN(2),
            cleanup_tmp_directories=True,
        )
        header = {"format_version": FORMAT_VERSION, "fingerprint": fingerprint(by_name(state))}
        self._writer.save(step, by_name(state), custom_metadata=header)

    def resume(
        self, fresh: TrainState, say: Callable[[str], object] = print
    ) -> tuple[int, TrainState]:
        """Return the latest sound step and state, placed like `fresh`; or 0 and `fresh` itself."""
        steps = sorted(int(path.name) for path in self._folder.glob("*") if path.name.isdecimal())
        damaged: dict[int, Exception] = {}
        for step in reversed(steps):
            try:
                state = _load(self._folder / str(step), fresh)
            except ConfigError:
                raise
            except Exception as error:  # Orbax and TensorStore give up in many ways.
                damaged[step] = error
                continue
            for lost in damaged:
                say(f"The checkpoint of step {lost} is damaged. Resuming from step {step}.")
            self._remove([*damaged, *filter(self._lacks_header, steps[: steps.index(step)])])
            return step, state
        if damaged:
            raise ConfigError(
                f"Every checkpoint in {self._folder} is damaged. Restore one, or delete that "
                "folder to start again."
            ) from damaged[steps[-1]]
        return 0, fresh

    def _lacks_header(self, step: int) -> bool:
        try:
            return not ocp.metadata(self._folder / str(step)).custom_metadata
        except Exception:
            return True

    def _remove(self, steps: list[int]) -> None:
        distributed.all_gather(None)  # Every process has finished reading.
        if distributed.is_primary():
            for step in steps:
                shutil.rmtree(self._folder / str(step))


def _load(path: Path, fresh: TrainState) -> TrainState:
    header = ocp.metadata(path).custom_metadata
    if not isinstance(header, dict):
        raise ValueError("it has no header")
    if header["format_version"] != FORMAT_VERSION:
        raise ConfigError(f"{path.parent} is from a newer guided_sr. Upgrade to resume.")
    template = {
        name: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=leaf.sharding)
        for name, leaf in by_name(fresh).items()
    }
    stored = ocp.load(path, template)
    if header.get("fingerprint") not in (None, fingerprint(stored)):
        raise ValueError("its values have changed")
    return jax.tree.unflatten(jax.tree.structure(fresh), [stored[name] for name in template])
