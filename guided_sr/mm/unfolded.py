"""The Method of Multipliers unfolded into a convolutional network (equations 22-25)."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from guided_sr._xla.blocking import in_cache
from guided_sr.conv import conv
from guided_sr.errors import InputError
from guided_sr.mm.prox import prox_l1_l1, soft_threshold

Image = Float[Array, "*batch h w channels"]
Codes = Float[Array, "*batch h w atoms"]
Operator = Callable[[Image], Image]

_MAX_UNROLLED_STAGES = 8


class Factored(NamedTuple):
    """The kernel S as the product that it stands for: codes to an image, and back to codes."""

    synthesis: Float[Array, "k k atoms channels"]
    analysis: Float[Array, "k k channels atoms"]


class Coder(NamedTuple):
    """The weights that update one modality in one stage."""

    from_multiplier: Float[Array, "k k channels atoms"]
    """Q."""
    from_image: Float[Array, "k k channels atoms"]
    """R."""
    from_codes: Factored | Float[Array, "k k atoms atoms"]
    """S."""
    synthesis: Float[Array, "k k atoms channels"]
    """T."""
    log_mu: Float[Array, ""]
    """The threshold's logarithm, which keeps the threshold positive."""


class Stage(NamedTuple):
    """The weights of one iteration."""

    target: Coder
    guide: Coder


class Params(NamedTuple):
    """The network's weights."""

    encoder: Float[Array, "k k channels atoms"]
    """Makes the first guide codes, which the paper leaves open."""
    encoder_log_mu: Float[Array, ""]
    stages: Stage
    """Every stage's weights, stacked on the leading axis."""
    decoder: Float[Array, "k k atoms channels"]
    """The reconstruction layer."""


class State(NamedTuple):
    """What one stage hands to the next: A, B, rho 1 and rho 2."""

    target_codes: Codes
    guide_codes: Codes
    target_multiplier: Image
    guide_multiplier: Image


class Unfolded(NamedTuple):
    """The network's output, the codes A that it is decoded from, and the codes B that guided A."""

    image: Image
    codes: Codes
    guide_codes: Codes


def init_params(
    key: PRNGKeyArray,
    *,
    stages: int = 2,
    atoms: int = 64,
    kernel_size: int = 7,
    target_channels: int = 1,
    guide_channels: int = 1,
    dense: bool = False,
    deviation: float = 0.01,
    mu: float = 0.02,
) -> Params:
    """Draw Gaussian kernels of the given `deviation`, and start every threshold at `mu`.

    `dense` makes S one atoms-to-atoms layer, as the paper writes it. The paper's `mu` of 0.2 suits
    images in 0..255: in 0..1 every response falls in the dead zone and nothing trains. For weights
    that all stages share, draw one stage and give `unfold` the count.
    """
    if stages < 1 or mu <= 0:
        raise InputError(f"`stages` and `mu` must be positive, not {stages} and {mu}.")
    keys = iter(jax.random.split(key, 12))
    log_mu = jnp.log(jnp.float32(mu))

    def kernel(inputs: int, outputs: int, stack: tuple[int, ...] = (stages,)) -> Array:
        shape = (*stack, kernel_size, kernel_size, inputs, outputs)
        return deviation * jax.random.normal(next(keys), shape, jnp.float32)

    def coder(channels: int) -> Coder:
        return Coder(
            from_multiplier=kernel(channels, atoms),
            from_image=kernel(channels, atoms),
            from_codes=kernel(atoms, atoms)
            if dense
            else Factored(kernel(atoms, channels), kernel(channels, atoms)),
            synthesis=kernel(atoms, channels),
            log_mu=jnp.full(stages, log_mu),
        )

    return Params(
        encoder=kernel(guide_channels, atoms, ()),
        encoder_log_mu=log_mu,
        stages=Stage(coder(target_channels), coder(guide_channels)),
        decoder=kernel(atoms, target_channels, ()),
    )


def initial_state(params: Params, target: Image, guide: Image) -> State:
    """Start the guide codes at a thresholded convolution of the guide, and the rest at zero."""
    guide_codes = soft_threshold(conv(guide, params.encoder), jnp.exp(params.encoder_log_mu))
    return State(
        jnp.zeros_like(guide_codes), guide_codes, jnp.zeros_like(target), jnp.zeros_like(guide)
    )


def step(
    stage_params: Stage,
    state: State,
    target: Image,
    guide: Image,
    *,
    operator: Operator | None = None,
) -> State:
    """Run one iteration: A, rho 1, B and rho 2, by equations 22, 24, 23 and 25."""
    state = _update_target_codes(stage_params.target, state, target, operator)
    return _finish_stage(stage_params, state, target, guide, operator)


def unfold(
    params: Params,
    target: Image,
    guide: Image,
    *,
    stages: int | None = None,
    remat: bool = False,
    operator: Operator | None = None,
) -> Unfolded:
    """Run the network on a guide and on a target that is already enlarged to the guide's size.

    The image is that of repeating `step` from `initial_state` and decoding the target codes.

    Args:
        params: From `init_params`.
        target: The paper's Y.
        guide: The paper's Z.
        stages: How often to repeat the stage, where `params` holds one that is shared.
        remat: Recompute each stage in the backward pass instead of storing its activations.
        operator: What made Y of the scene, such as reducing and enlarging again. The stages then
            apply it to the image of the codes A before they compare that with Y.
    """
    if target.shape[:-1] != guide.shape[:-1]:
        raise InputError(
            f"The target {target.shape} and the guide {guide.shape} must agree in all but their "
            "channels. Enlarge the target first."
        )
    params = params._replace(stages=_repeated(params.stages, stages))
    run = partial(_unfold, params, remat=remat, operator=operator)
    if operator is not None:  # Its reach and its phase are unknown, so it cannot run in blocks.
        return run(target, guide)
    # Weights that were not drawn by `init_params` may mix kernel sizes.
    size = max(side for leaf in jax.tree.leaves(params) for side in leaf.shape[-4:-2])
    reach, atoms = 2 * len(params.stages.target.log_mu) * (size // 2), params.decoder.shape[2]
    # A dense S costs so much that fewer tiles, with less overlap, are worth leaving the cache for.
    maps = 6 if isinstance(params.stages.target.from_codes, Factored) else 3
    return in_cache(run, target, guide, reach=reach, channels=maps * atoms)


def _unfold(
    params: Params, target: Image, guide: Image, *, remat: bool, operator: Operator | None
) -> Unfolded:
    stack, count = params.stages, len(params.stages.target.log_mu)

    # The last B cannot reach the output and the first A starts from zeros, so the scan is turned
    # by a quarter: each pass finishes one stage and begins the next.
    def turn(state: State, weights: tuple[Stage, Coder], fresh: bool = False) -> tuple[State, None]:
        state = _finish_stage(weights[0], state, target, guide, operator, fresh=fresh)
        return _update_target_codes(weights[1], state, target, operator), None

    state, first = initial_state(params, target, guide), _at(stack.target, 0)
    codes = prox_l1_l1(conv(target, -first.from_image), state.guide_codes, jnp.exp(first.log_mu))
    state = state._replace(target_codes=codes)
    wrap: Callable = jax.checkpoint if remat else lambda function: function
    if count > 1:
        state, _ = wrap(partial(turn, fresh=True))(state, (_at(stack, 0), _at(stack.target, 1)))
    state, _ = jax.lax.scan(
        wrap(turn),
        state,
        (_at(stack, slice(1, -1)), _at(stack.target, slice(2, None))),
        # Unrolled, the backward pass reads activations in place instead of from a stacked copy.
        unroll=not remat and count <= _MAX_UNROLLED_STAGES,
    )
    return Unfolded(conv(state.target_codes, params.decoder), state.target_codes, state.guide_codes)


def _at(stack: PyTree, index: int | slice) -> PyTree:
    return jax.tree.map(lambda leaf: leaf[index], stack)


def _repeated(stack: Stage, stages: int | None) -> Stage:
    stored = len(stack.target.log_mu)
    if stages is None or stages == stored:
        return stack
    if stored != 1 or stages < 1:
        raise InputError(f"Weights for {stored} stage(s) cannot run {stages} stages.")
    return jax.tree.map(lambda leaf: jnp.repeat(leaf, stages, axis=0), stack)


def _update_target_codes(
    coder: Coder, state: State, target: Image, operator: Operator | None
) -> State:
    own, side = state.target_codes, state.guide_codes
    codes = _code(coder, own, side, state.target_multiplier, target, operator)
    return state._replace(target_codes=codes)


def _finish_stage(
    stage: Stage,
    state: State,
    target: Image,
    guide: Image,
    operator: Operator | None,
    *,
    fresh: bool = False,
) -> State:
    """A `fresh` state's guide multiplier is still zero, and needs no convolution."""
    target_codes, guide_codes, target_multiplier, guide_multiplier = state
    multiplier = None if fresh else guide_multiplier
    guide_codes = _code(stage.guide, guide_codes, target_codes, multiplier, guide)
    return State(
        target_codes,
        guide_codes,
        target_multiplier + _image(target_codes, stage.target.synthesis, operator) - target,
        guide_multiplier + conv(guide_codes, stage.guide.synthesis) - guide,
    )


def _image(codes: Codes, synthesis: Array, operator: Operator | None) -> Image:
    image = conv(codes, synthesis)
    return image if operator is None else operator(image).astype(image.dtype)


def _code(
    coder: Coder,
    codes: Codes,
    side: Codes,
    multiplier: Image | None,
    image: Image,
    operator: Operator | None = None,
) -> Codes:
    """Equations 22 and 23, with every image-to-codes term in one convolution."""
    images, kernels = [image], [-coder.from_image]
    if multiplier is not None:
        images.append(multiplier)
        kernels.append(-coder.from_multiplier)
    if isinstance(coder.from_codes, Factored):
        images.append(_image(codes, coder.from_codes.synthesis, operator))
        kernels.append(coder.from_codes.analysis)
    else:
        codes = codes + conv(codes, coder.from_codes)
    moved = codes + conv(jnp.concatenate(images, axis=-1), jnp.concatenate(kernels, axis=2))
    return prox_l1_l1(moved, side, jnp.exp(coder.log_mu))
