"""Zero-padded 2-D convolution that picks its method by shape and back end.

As in every deep-learning library, "convolution" means cross-correlation. Images are
`(..., height, width, channels)` and kernels `(rows, columns, inputs, outputs)`.
"""

from guided_sr.conv.direct import adjoint_kernel
from guided_sr.conv.primitives import conv
from guided_sr.conv.strided import depth_to_space, space_to_depth, strided_conv

__all__ = ["adjoint_kernel", "conv", "depth_to_space", "space_to_depth", "strided_conv"]
