"""Which method is fastest on a CPU, by shape.

Every method is made of forward convolutions and matrix products. XLA's own convolution gradients
lose their fast kernels inside a loop, and then run 15 to 40 times slower.
"""

from jaxtyping import Array, Float

from guided_sr._xla import direct, thin, winograd

_THIN_CHANNELS = 4
_WINOGRAD_CHANNELS = 32
_SHARED_PIXELS = 10_000  # A smaller image is done before a second thread wakes.


def forward(
    image: Float[Array, "n h w i"], kernel: Float[Array, "r c i o"]
) -> Float[Array, "n h w o"]:
    rows, columns, inputs, outputs = kernel.shape
    if rows == columns == 1:
        return image @ kernel[0, 0]
    if outputs <= _THIN_CHANNELS < inputs:
        return thin.forward(image, kernel)
    if _suits_winograd(image, rows, outputs):
        return winograd.forward(image, kernel)
    if inputs < _WINOGRAD_CHANNELS and image.shape[1] * image.shape[2] > _SHARED_PIXELS:
        return thin.widen(image, kernel)
    return direct.forward(image, kernel)


def kernel_gradient(
    image: Float[Array, "n h w i"], cotangent: Float[Array, "n h w o"], *, window: tuple[int, int]
) -> Float[Array, "r c i o"]:
    inputs, outputs = image.shape[-1], cotangent.shape[-1]
    if _suits_winograd(image, window[0], outputs):
        return winograd.kernel_gradient(image, cotangent, window)
    if outputs < inputs:
        return direct.adjoint_kernel(kernel_gradient(cotangent, image, window=window))
    return thin.kernel_gradient(image, cotangent, window)


def _suits_winograd(image: Array, rows: int, outputs: int) -> bool:
    wide = min(image.shape[-1], outputs) >= _WINOGRAD_CHANNELS
    # It costs a digit, which 16-bit floats cannot spare.
    return wide and 1 < rows <= winograd.MAX_TAPS and image.dtype.itemsize >= 4
