"""Write a model for one image size, having checked that the program gives the model's result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import jax
import numpy as np
from jaxtyping import Array

from guided_sr._support.outputs import check_outputs, replacing
from guided_sr.data import scenes
from guided_sr.errors import GuidedSRError, InputError
from guided_sr.models.model import Model
from guided_sr.resample import resize_on_host
from guided_sr.sensor.degradation import MAX_BLUR, Degradation
from guided_sr.sensor.observation import Observation

MAX_VALUES = 2**24
"""The largest output. An exported program has no tiles, so its memory grows with the image."""
TOLERANCE = 1e-4

Function = Callable[[Array, Array], Array]
Inputs = tuple[np.ndarray, np.ndarray]
Program = tuple[bytes, Callable[..., np.ndarray]]
"""A file's contents, and a function that runs them."""


def export(
    model: Model,
    path: str | Path,
    target_shape: tuple[int, int, int],
    *,
    degradation: str = "area",
    blur: float = 0.0,
    noise: float = 0.0,
    overwrite: bool = False,
) -> float:
    """Write `model.apply` with its weights, as a function of `target` and an RGB `guide`.

    Args:
        model: From `load_model`.
        path: Ends in `.onnx`; in `.stablehlo`, for `jax.export.deserialize`; or in `.mlir`, for
            StableHLO as text.
        target_shape: The height, width and bands that the program will take.
        degradation: How the sensor samples.
        blur: The width of its Gaussian PSF, in target pixels.
        noise: Its standard deviation, in the target's unit.
        overwrite: Whether a file that exists is replaced.

    Returns:
        The program's largest difference from the model on a procedural scene, over its range.
    """
    path, reduction = Path(path), Degradation(degradation, model.network.scale, blur or None)
    check_outputs([path], [], overwrite=overwrite)
    if (convert := _FORMATS.get(path.suffix.lower())) is None:
        raise InputError(f"{path} must end in {', '.join(_FORMATS)}.")
    if (
        min(target_shape) < 1
        or np.prod(target_shape, dtype=float) * reduction.scale**2 > MAX_VALUES
    ):
        raise InputError(f"An exported model's output must hold 1 to {MAX_VALUES:,} values.")
    if not 0 <= blur <= MAX_BLUR:
        raise InputError(f"blur must lie between 0 and {MAX_BLUR:g}, not at {blur}.")
    if not 0 <= noise < np.inf:
        raise InputError(f"noise must be a number of 0 or more, not {noise}.")

    def upscale(target: Array, guide: Array) -> Array:
        return model.apply(model.params, Observation(target, guide, reduction, noise=noise)).values

    inputs = _sample(target_shape, reduction)
    with jax.default_matmul_precision("highest"), _without_source_paths():
        contents, run = convert(upscale, inputs)
        expected = np.asarray(jax.jit(upscale)(*inputs))
        difference = float(np.abs(run(*inputs) - expected).max() / (np.ptp(expected) or 1))
    if not difference <= TOLERANCE:
        raise GuidedSRError(
            f"{path} was not written: the program differs from the model by {difference:.1e} of "
            f"the range, and {TOLERANCE:g} is allowed. Try another format."
        )
    with replacing(path) as temporary:
        temporary.write_bytes(contents)
    return difference


@contextmanager
def _without_source_paths() -> Iterator[None]:
    """JAX would note in the program where each line of its source lies on this computer."""
    option = "jax_traceback_in_locations_limit"
    before = jax.config.values[option]
    jax.config.update(option, 0)
    try:
        yield
    finally:
        jax.config.update(option, before)


def _sample(target_shape: tuple[int, int, int], reduction: Degradation) -> Inputs:
    scene, (height, width, bands) = scenes.draw("thermal", seed=0), target_shape
    fine = (height * reduction.scale, width * reduction.scale)
    target = reduction.on_host(resize_on_host(scene.target, fine))
    return target.repeat(bands, axis=-1), resize_on_host(scene.guide, fine).clip(0, 1)


def _serialised(function: Function, inputs: Inputs) -> Program:
    platforms = ("cpu", "cuda", "rocm", "tpu")
    contents = jax.export.export(jax.jit(function), platforms=platforms)(*inputs).serialize()
    return bytes(contents), jax.export.deserialize(contents).call


def _text(function: Function, inputs: Inputs) -> Program:
    # For an accelerator, convolutions stay plain ones, which is what other compilers want.
    anywhere = [jax.export.DisabledSafetyCheck.platform()]
    exported = jax.export.export(jax.jit(function), platforms=["cuda"], disabled_checks=anywhere)(
        *inputs
    )
    return exported.mlir_module().encode(), exported.call


def _onnx(function: Function, inputs: Inputs) -> Program:
    if not find_spec("onnx") or not find_spec("onnxruntime"):
        raise InputError("ONNX export needs two more packages: pip install onnx onnxruntime.")
    import onnxruntime

    from guided_sr.export.onnx_graph import to_onnx

    contents = to_onnx(function, dict(zip(_NAMES, inputs, strict=True)), "values")
    session = onnxruntime.InferenceSession(contents, providers=["CPUExecutionProvider"])
    return contents, lambda *arrays: session.run(None, dict(zip(_NAMES, arrays, strict=True)))[0]


_NAMES = ("target", "guide")
_FORMATS = {".onnx": _onnx, ".stablehlo": _serialised, ".mlir": _text}
