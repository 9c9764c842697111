"""Time each network beside an independent PyTorch version, having checked that the two agree.

    pip install ".[benchmark]"
    python benchmarks/versus_pytorch.py

Run it on an idle machine. Contenders take turns, and PyTorch is credited with its fastest form.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import torch
import torch_networks

import guided_sr
from guided_sr import Degradation, Observation, mm
from guided_sr.cli.runtime import split_cpu
from guided_sr.data import scenes
from guided_sr.evaluation.tables import Table
from guided_sr.models.lamar import LaMAR
from guided_sr.models.model import Model, initial_params
from guided_sr.training.step import TrainState, count_passes, make_mesh, make_step

BATCH, PATCH = 32, 64

Work = Callable[[], Any]


class Twins(NamedTuple):
    """One network in both frameworks."""

    params: Any
    apply: Callable[[Any, jax.Array, jax.Array], jax.Array]
    module: torch.nn.Module
    scale: int
    """Of the guide over the target that the network takes."""
    image: tuple[int, int]

    def inputs(self, count: int, height: int, width: int) -> list[np.ndarray]:
        shapes = [(height // self.scale, width // self.scale), (height, width), (height, width)]
        rng = np.random.default_rng(0)
        return [rng.random((count, *shape, 1), np.float32) for shape in shapes]


def mm_twins(*, dense: bool) -> Twins:
    params = mm.init_params(jax.random.key(0), dense=dense)
    return Twins(params, lambda *x: mm.unfold(*x).image, torch_networks.MM(params), 1, (512, 512))


def lamar_twins() -> Twins:
    network = LaMAR(normalisation="range", amplitude=0.5)
    model = Model(network, jax.jit(partial(initial_params, network))(jax.random.key(0)))

    def apply(params: Any, target: jax.Array, guide: jax.Array) -> jax.Array:
        return model.apply(params, Observation(target, guide, Degradation("pyramid", 4))).values

    return Twins(model.params, apply, torch_networks.LaMAR(model.params, 0.5), 4, (512, 640))


def inference(twins: Twins, shape: tuple[int, int], compiled: bool) -> tuple[Work, list[Work]]:
    target, guide, _ = twins.inputs(1, *shape)
    ours = partial(jax.jit(twins.apply), twins.params, jnp.asarray(target), jnp.asarray(guide))
    modules = [twins.module, torch.compile(twins.module)] if compiled else [twins.module]
    tensors = torch_networks.tensor(target), torch_networks.tensor(guide)
    theirs = [partial(torch.no_grad()(module), *tensors) for module in modules]
    for work in theirs:
        expected = work().permute(0, 2, 3, 1).numpy()
        np.testing.assert_allclose(ours(), expected, atol=1e-4 * np.abs(expected).max())
    return ours, theirs


def training(twins: Twins, compiled: bool) -> tuple[Work, list[Work]]:
    """A whole step of Adam on the squared error: ours through the trainer's own update."""
    batch = twins.inputs(BATCH, PATCH, PATCH)

    def loss(params: Any, batch: Any) -> tuple[jax.Array, dict]:
        error = jnp.mean((twins.apply(params["generator"], *batch[:2]) - batch[2]) ** 2)
        return error, {"loss": error}

    mesh, optimizer = make_mesh(), optax.adam(1e-4)
    step = make_step(loss, optimizer, mesh, count_passes(BATCH, 0, mesh))
    params = {"generator": jax.device_get(twins.params)}
    state = jax.device_put(
        TrainState(params, optimizer.init(params)), jax.NamedSharding(mesh, jax.P())
    )

    def ours() -> Any:
        nonlocal state
        state, metrics = step(state, batch)
        return metrics

    adam = torch.optim.Adam(twins.module.parameters(), 1e-4)

    def theirs(module: Callable, per_pass: int) -> None:
        adam.zero_grad()
        parts = (torch_networks.tensor(array).split(per_pass) for array in batch)
        for target, guide, truth in zip(*parts, strict=True):
            (torch.mean((module(target, guide) - truth) ** 2) * per_pass / BATCH).backward()
        adam.step()

    theirs(twins.module, BATCH)
    gradients = [p.grad.norm() for p in twins.module.parameters() if p.grad is not None]
    np.testing.assert_allclose(ours()["gradient_norm"], torch.stack(gradients).norm(), rtol=5e-3)
    forms = [partial(theirs, twins.module, size) for size in (BATCH, 4)]
    return ours, forms + [partial(theirs, torch.compile(twins.module), 4)] * compiled


def whole_upscale(compiled: bool) -> tuple[Work, list[Work]]:
    """The default call on a pair that needs aligning, against LaMAR's network alone."""
    scene = scenes.draw("thermal", 0, size=648)
    target = np.asarray(Degradation("area", 4)(scene.target[:512, :640]))
    photo = (255 * scene.guide[5:517, 3:643]).astype(np.uint8)
    return partial(guided_sr.upscale, target, photo), inference(
        lamar_twins(), (512, 640), compiled
    )[1]


def race(name: str, ours: Work, theirs: list[Work], rounds: int) -> list[str | float]:
    contenders = [ours, *theirs]
    seconds = np.empty((1 + rounds, len(contenders)))
    for turn, index in np.ndindex(seconds.shape):
        time.sleep(0.05)  # Lets the last contender's threads stop spinning.
        start = time.perf_counter()
        jax.block_until_ready(contenders[index]())
        seconds[turn, index] = time.perf_counter() - start
    low, median, high = 1000 * np.percentile(seconds[1:], [0, 50, 100], axis=0)
    best = 1 + median[1:].argmin()
    cells = [f"{median[i]:.0f} ({low[i]:.0f}-{high[i]:.0f})" for i in (0, best)]
    return [name, *cells, f"{median[best] / median[0]:.1f}"]


def main() -> None:
    networks = {
        "mm": partial(mm_twins, dense=False),
        "mm_dense": partial(mm_twins, dense=True),
        "lamar": lamar_twins,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--only", nargs="+", choices=[*networks, "hybrid"], default=[*networks, "hybrid"]
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--compile", action="store_true", help="let torch.compile compete too")
    options = parser.parse_args()
    split_cpu(BATCH)

    rows = []
    for name in filter(networks.get, options.only):
        twins = networks[name]()
        for height, width in (twins.image, (180, 244)):
            works = inference(twins, (height, width), options.compile)
            rows.append(race(f"{name}, {width}x{height}", *works, options.rounds))
        works = training(twins, options.compile)
        rows.append(race(f"{name}, step on {BATCH} of {PATCH}x{PATCH}", *works, options.rounds))
    if "hybrid" in options.only:
        works = whole_upscale(options.compile)
        rows.append(race("upscale, 640x512, against lamar", *works, options.rounds))
    title = (
        f"jax {jax.__version__}, torch {torch.__version__}; median (least-most) of {options.rounds}"
    )
    print(Table(title, ["work", "guided_sr, ms", "PyTorch, ms", "ratio"], rows).as_markdown())


if __name__ == "__main__":
    main()
