"""Everything that a config stands for, built and checked before the first step."""

from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import NamedSharding, PartitionSpec
from jaxtyping import PyTree
from ml_collections import ConfigDict

from guided_sr.data.augmentation import Augmentation
from guided_sr.data.dataset import Dataset
from guided_sr.data.patches import Batch, Sampler, Source
from guided_sr.errors import ConfigError
from guided_sr.models import registry
from guided_sr.models.discriminator import Discriminator
from guided_sr.models.model import Model, initial_params, param_shapes
from guided_sr.models.network import Network, check_precision
from guided_sr.models.weights import by_name, fingerprint, load_model
from guided_sr.sensor.degradation import Degradation
from guided_sr.training.config import check_keys
from guided_sr.training.losses import Loss
from guided_sr.training.optimizer import make_optimizer
from guided_sr.training.step import (
    BATCH_AXIS,
    TrainState,
    count_passes,
    make_mesh,
    make_step,
    make_steps,
)
from guided_sr.training.validation import Validation

_COUNTS = ("steps", "batch_size", "log_every", "validate_every", "checkpoint_every")


class Run:
    """The network, data and update of one config. `ancestry` stands in for that of `init_from`."""

    def __init__(self, config: ConfigDict, ancestry: dict[str, Any] | None = None) -> None:
        _check(config)
        self.config = config
        self.network = registry.build(config.model.to_dict())
        self.mesh = make_mesh()
        features = max(config.data.patch_size // self.network.stride, 1) ** 2
        passes = count_passes(config.batch_size, config.micro_batch_size, self.mesh, features)
        kinds = config.data.degradation.split(",")
        degradations = [Degradation(kind.strip(), self.network.scale) for kind in kinds]
        self.loss = partial(
            Loss(**config.loss), network=self.network.clone(precision=config.precision)
        )
        self.optimizer = make_optimizer(config.optimizer, config.steps)
        step = make_step(self.loss, self.optimizer, self.mesh, passes)
        self.dispatch = make_steps(step, degradations)
        self.parent = _parent(config.init_from, self.network)
        if self.parent and not ancestry:
            ancestry = {"weights": fingerprint(self.parent.params)} | self.parent.provenance
        self._lineage = {"parent": ancestry} if ancestry else {}

        entries = {name: entry for name, entry in config.data.sources.items() if entry.weight > 0}
        self.sources = {name: self._source(entry, "train") for name, entry in entries.items()}
        self.sampler = Sampler(
            list(self.sources.values()),
            config.data.patch_size,
            degradations,
            config.batch_size,
            config.seed,
        )
        self.sampler.check_sizes()
        held_out = {
            name: self._source(entry, "validation")
            for name, entry in entries.items()
            # Otherwise its own targets are never trained on.
            if max(entry.augment.from_photo, entry.augment.as_heat) < 1
        }
        self.validation = Validation(held_out, degradations[0])

    def initial_state(self) -> TrainState:
        """Return the state before the first step, on every device."""

        @jax.jit(out_shardings=NamedSharding(self.mesh, PartitionSpec()))
        def initialise(inherited: PyTree) -> TrainState:
            generator_key, critic_key = jax.random.split(jax.random.key(self.config.seed))
            params = {"generator": _inherit(initial_params(self.network, generator_key), inherited)}
            if self.config.loss.adversarial_weight:
                critic = Discriminator().init(critic_key, jnp.zeros((1, 8, 8, 1)))
                params["discriminator"] = critic["params"]
            return TrainState(params, self.optimizer.init(params))

        return initialise(jax.device_get(self.parent.params) if self.parent else {})

    def place(self, batch: Batch) -> Batch:
        """Share a host's batch among its devices."""
        sharding = NamedSharding(self.mesh, PartitionSpec(BATCH_AXIS))
        return jax.make_array_from_process_local_data(sharding, batch)

    def model(self, state: TrainState) -> Model:
        """Return the model that a state holds."""
        return Model(self.network, jax.device_get(state.params["generator"]), self.provenance())

    def provenance(self) -> dict[str, Any]:
        """Describe the run by its data's contents, since paths are private and may move."""
        config = self.config.to_dict()
        del config["data"]["root"], config["init_from"]
        for entry in config["data"]["sources"].values():
            del entry["path"]
        data = {
            name: {"images": len(source.dataset), "fingerprint": source.dataset.fingerprint}
            for name, source in self.sources.items()
        }
        return {"config": config, "data": data} | self._lineage

    def _source(self, entry: ConfigDict, split: str) -> Source:
        root = self.config.data.root
        if not root and entry.dataset != "procedural" and not Path(entry.path).is_absolute():
            raise ConfigError(f"Say where the {entry.dataset} data is: --config.data.root=DIR.")
        folder = Path(root, entry.path).expanduser()
        dataset = Dataset(entry.dataset, folder, split, entry.subset, entry.align)
        measured = dataset.measured and not entry.simulate
        return Source(dataset, entry.weight, Augmentation(**entry.augment), measured)


def _check(config: ConfigDict) -> None:
    check_keys(config)
    for key in _COUNTS:
        if config[key] < 1:
            raise ConfigError(f"{key} must be at least 1, not {config[key]}.")
    if min(config.micro_batch_size, config.steps_per_dispatch, config.data.workers) < 0:
        raise ConfigError(
            "micro_batch_size, steps_per_dispatch and data.workers cannot be negative."
        )
    check_precision(config.precision)
    if not registry.NETWORKS[config.model.name].learned:
        raise ConfigError(f"The model {config.model.name!r} has nothing to learn.")
    if not any(entry.weight > 0 for entry in config.data.sources.values()):
        raise ConfigError("data.sources needs at least one source with a positive weight.")


def _parent(init_from: str, network: Network) -> Model | None:
    """Load the weights to start from, unless the config would leave some of them behind."""
    if not init_from:
        return None
    parent = load_model(init_from, network.scale if init_from in registry.NETWORKS else None)
    alike = network.clone(scale=parent.network.scale)
    own = by_name(param_shapes(alike))
    if any(
        name not in own or own[name].shape != x.shape for name, x in by_name(parent.params).items()
    ):
        asked, held = registry.describe(alike), registry.describe(parent.network)
        fields = (f"model.{key}={value}" for key, value in held.items() if asked.get(key) != value)
        raise ConfigError(f"init_from holds weights of another network, with {', '.join(fields)}.")
    return parent


def _inherit(fresh: PyTree, parent: PyTree) -> PyTree:
    """Take the parent's weights. Layers that it lacks, as at a lower scale, stay fresh."""
    given = by_name(parent)
    leaves = [given.get(name, leaf) for name, leaf in by_name(fresh).items()]
    return jax.tree.unflatten(jax.tree.structure(fresh), leaves)
