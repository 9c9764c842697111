"""Each network beside an independent PyTorch version, having checked that the two agree."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
import torch
import torch_hybrid
import torch_networks
from pages import Rows
from timing import Work, matrix_rate, peak_mebibytes, race, spread
from torch.utils.flop_counter import FlopCounterMode

import guided_sr
from guided_sr import Degradation, Observation, mm
from guided_sr.data import scenes
from guided_sr.models.lamar import LaMAR
from guided_sr.models.model import Model, initial_params
from guided_sr.resample import resize_on_host
from guided_sr.training.step import TrainState, count_passes, make_mesh, make_step

BATCH, PATCH = 32, 64
UNTUNED = ((180, 244), (700, 1004))

Shape = tuple[int, int]


class Twins(NamedTuple):
    """One network in both frameworks."""

    params: Any
    apply: Callable[[Any, jax.Array, jax.Array], jax.Array]
    module: Callable[[Shape], torch.nn.Module]
    image: Shape
    scale: int = 4
    """Of the guide over the target that the network takes."""
    colours: int = 1
    stride: int = 1

    def inputs(self, count: int, height: int, width: int) -> list[np.ndarray]:
        """A target, a guide and the truth."""
        pairs = [scenes.draw("thermal", seed, size=128) for seed in range(count)]
        truth = np.stack(
            [resize_on_host(p.in_unit_range(p.target), (height, width)) for p in pairs]
        )
        guide = np.stack([resize_on_host(p.guide, (height, width)) for p in pairs]).clip(0, 1)
        target = np.asarray(Degradation("area", self.scale)(truth))
        return [target, guide[..., : self.colours].copy(), truth]


class Contest(NamedTuple):
    """The same work by us, and by PyTorch in each of its forms."""

    ours: Work
    theirs: dict[str, Work]


def mm_twins(*, dense: bool) -> Twins:
    params = mm.init_params(jax.random.key(0), dense=dense)
    module = lambda _: torch_networks.MM(params)  # noqa: E731
    return Twins(params, lambda *x: mm.unfold(*x).image, module, (512, 512), scale=1)


def model_twins(model: Model, kind: str, module: Callable, colours: int) -> Twins:
    def apply(params: Any, target: jax.Array, guide: jax.Array) -> jax.Array:
        return model.apply(params, Observation(target, guide, Degradation(kind, 4))).values

    return Twins(
        model.params,
        apply,
        partial(module, model.params),
        (512, 640),
        4,
        colours,
        model.network.stride,
    )


def lamar_twins() -> Twins:
    network = LaMAR(normalisation="range", amplitude=0.5)
    model = Model(network, jax.jit(partial(initial_params, network))(jax.random.key(0)))
    return model_twins(model, "pyramid", lambda params, _: torch_networks.LaMAR(params, 0.5), 1)


NETWORKS: dict[str, Callable[[], Twins]] = {
    "mm": partial(mm_twins, dense=False),
    "mm_dense": partial(mm_twins, dense=True),
    "lamar": lamar_twins,
    "hybrid": lambda: model_twins(guided_sr.load_model("hybrid"), "area", torch_hybrid.Hybrid, 3),
}


def forms(twins: Twins, shape: Shape, compiled: bool) -> dict[str, torch.nn.Module]:
    torch.compiler.reset()  # Or a second size would get slower code for any size.
    module = twins.module(shape).to(torch_networks.DEVICE)
    return {"eager": module} | ({"compiled": torch.compile(module)} if compiled else {})


def inference(twins: Twins, shape: Shape, compiled: bool) -> Contest:
    inputs = twins.inputs(1, *shape)[:2]
    ours = partial(jax.jit(twins.apply), twins.params, *jax.device_put(inputs))
    tensors = [torch_networks.tensor(array) for array in inputs]

    @torch.no_grad()
    def run(module: Callable) -> torch.Tensor:
        return finished(module(*tensors))

    theirs = {name: partial(run, module) for name, module in forms(twins, shape, compiled).items()}
    for work in theirs.values():
        expected = work().permute(0, 2, 3, 1).cpu().numpy()
        np.testing.assert_allclose(ours(), expected, atol=tolerance() * np.abs(expected).max())
    return Contest(ours, theirs)


def training(twins: Twins, compiled: bool) -> Contest:
    """A whole step of Adam on the squared error: ours through the trainer's own update."""
    batch = twins.inputs(BATCH, PATCH, PATCH)

    def loss(params: Any, batch: Any) -> tuple[jax.Array, dict]:
        error = ((twins.apply(params["generator"], *batch[:2]) - batch[2]) ** 2).mean()
        return error, {"loss": error}

    mesh, optimizer = make_mesh(), optax.adam(1e-4)
    step = make_step(
        loss, optimizer, mesh, count_passes(BATCH, 0, mesh, (PATCH // twins.stride) ** 2)
    )
    params = {"generator": jax.device_get(twins.params)}
    state = jax.device_put(
        TrainState(params, optimizer.init(params)), jax.NamedSharding(mesh, jax.P())
    )

    def ours() -> Any:
        nonlocal state
        state, metrics = step(state, batch)
        return metrics

    modules = forms(twins, (PATCH, PATCH), compiled)
    adam = torch.optim.Adam(modules["eager"].parameters(), 1e-4)

    def run(module: Callable, per_pass: int) -> None:
        adam.zero_grad()
        parts = (torch_networks.tensor(array).split(per_pass) for array in batch)
        for target, guide, truth in zip(*parts, strict=True):
            (torch.mean((module(target, guide) - truth) ** 2) * per_pass / BATCH).backward()
        finished(adam.step())

    run(modules["eager"], BATCH)
    gradients = [p.grad.norm() for p in modules["eager"].parameters() if p.grad is not None]
    expected = torch.stack(gradients).norm().item()
    np.testing.assert_allclose(ours()["gradient_norm"], expected, rtol=50 * tolerance())
    theirs = {
        f"{name}, passes of {size}": partial(run, module, size)
        for name, module in modules.items()
        for size in (BATCH, 4)
    }
    return Contest(ours, theirs)


def whole_upscale(compiled: bool) -> Contest:
    """The default call on a pair that needs aligning, against LaMAR's network alone."""
    scene = scenes.draw("thermal", 0, size=648)
    target = Degradation("area", 4).on_host(scene.target[:512, :640])
    photo = (255 * scene.guide[5:517, 3:643]).astype(np.uint8)
    assert guided_sr.restore(target, photo).alignment.verdict == "moved"
    theirs = inference(lamar_twins(), (512, 640), compiled).theirs
    return Contest(partial(guided_sr.upscale, target, photo), theirs)


def finished(result: Any) -> Any:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return result


def tolerance() -> float:
    """On a GPU, both frameworks round a convolution's factors to ten bits."""
    return 1e-4 if jax.default_backend() == "cpu" else 5e-3


def row(name: str, contest: Contest, rounds: int, *, same_network: bool = True) -> list[str]:
    ours, *theirs = race([contest.ours, *contest.theirs.values()], rounds)
    best = int(np.median(theirs, axis=1).argmin())
    form, rival = list(contest.theirs.items())[best]
    with FlopCounterMode(display=False) as counter:
        next(iter(contest.theirs.values()))()
    share = counter.get_total_flops() / np.median(ours) / matrix_rate()
    return [
        name,
        spread(ours),
        spread(theirs[best]),
        form,
        f"{np.median(theirs[best]) / np.median(ours):.1f}",
        f"{peak_mebibytes(contest.ours)} / {peak_mebibytes(rival)}",
        f"{share:.0%}" * same_network,
    ]


def table(names: list[str], rounds: int, compiled: bool) -> Rows:
    rate = f"share of {matrix_rate() / 1e9:.0f} GFLOP/s"
    yield ["work", "ours, ms", "PyTorch, ms", "its best form", "ratio", "MiB, ours / its", rate]
    for name in names:
        twins = NETWORKS[name]()
        for height, width in (twins.image, *UNTUNED):
            contest = inference(twins, (height, width), compiled)
            yield row(f"{name}, {width}x{height}", contest, rounds)
        yield row(f"{name}, training step", training(twins, compiled), rounds)
    if "hybrid" in names:
        name = "all of upscale, 640x512, against lamar"
        yield row(name, whole_upscale(compiled), rounds, same_network=False)
