"""The papers' networks in plain PyTorch, written from their equations, for side-by-side timing.

They take their weights from ours, and skip the same dead work that ours skip.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def tensor(images: Any) -> Tensor:
    """Turn channels-last images into a tensor in PyTorch's channels-last memory format."""
    return torch.tensor(np.asarray(images), device=DEVICE).permute(0, 3, 1, 2)


def layer(kernel: Any, bias: Any = None) -> nn.Conv2d:
    size, _, inputs, outputs = kernel.shape
    made = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=bias is not None)
    made.weight.data = torch.tensor(np.asarray(kernel)).permute(3, 2, 0, 1).contiguous()
    if bias is not None:
        made.bias = nn.Parameter(torch.tensor(np.asarray(bias)))
    return made.to(memory_format=torch.channels_last)


def scalar(value: Any) -> nn.Parameter:
    return nn.Parameter(torch.tensor(float(value)))


def lesita(u: Tensor, side: Tensor, mu: Tensor) -> Tensor:
    between = torch.clamp(u, side.clamp(max=0), side.clamp(min=0))
    return u + torch.clamp(between - u, -2 * mu, 2 * mu)


class Coder(nn.Module):
    """Equations 22 and 24, or 23 and 25, at one stage."""

    def __init__(self, weights: Any, stage: int) -> None:
        super().__init__()
        self.q, self.r = layer(weights.from_multiplier[stage]), layer(weights.from_image[stage])
        factors = (
            weights.from_codes if isinstance(weights.from_codes, tuple) else [weights.from_codes]
        )
        self.s = nn.Sequential(*(layer(factor[stage]) for factor in factors))
        self.t, self.log_mu = layer(weights.synthesis[stage]), scalar(weights.log_mu[stage])

    def forward(
        self, codes: Tensor | None, side: Tensor, rho: Tensor | None, image: Tensor
    ) -> Tensor:
        u = -self.r(image) if codes is None else codes + self.s(codes) - self.r(image)
        return lesita(u if rho is None else u - self.q(rho), side, self.log_mu.exp())

    def multiplier(self, rho: Tensor | None, codes: Tensor, image: Tensor) -> Tensor:
        return self.t(codes) - image if rho is None else rho + self.t(codes) - image


class MM(nn.Module):
    def __init__(self, params: Any) -> None:
        super().__init__()
        stages = range(len(params.stages.target.log_mu))
        self.encoder, self.decoder = layer(params.encoder), layer(params.decoder)
        self.log_mu = scalar(params.encoder_log_mu)
        self.target = nn.ModuleList(Coder(params.stages.target, k) for k in stages)
        self.guide = nn.ModuleList(Coder(params.stages.guide, k) for k in stages[:-1])

    def forward(self, y: Tensor, z: Tensor) -> Tensor:
        encoded, mu = self.encoder(z), self.log_mu.exp()
        b = encoded - torch.clamp(encoded, -mu, mu)
        a = self.target[0](None, b, None, y)
        rho_1 = rho_2 = None
        for k in range(1, len(self.target)):
            rho_1 = self.target[k - 1].multiplier(rho_1, a, y)
            b = self.guide[k - 1](b, a, rho_2, z)
            if k < len(self.guide):
                rho_2 = self.guide[k - 1].multiplier(rho_2, b, z)
            a = self.target[k](a, b, rho_1, y)
        return self.decoder(a)


def layers(params: dict) -> nn.ModuleList:
    names = sorted((name for name in params if name.startswith("Conv")), key=lambda n: int(n[5:]))
    return nn.ModuleList(layer(**params[name]) for name in names)


def residual_blocks(x: Tensor, convolutions: nn.ModuleList) -> Tensor:
    for first, second in zip(convolutions[::2], convolutions[1::2], strict=True):
        x = x + second(functional.leaky_relu(first(x)))
    return x


class LaMAR(nn.Module):
    """At x4, with the `range` normalisation, on a target in the pyramid's phase."""

    def __init__(self, params: dict, amplitude: float) -> None:
        super().__init__()
        self.amplitude = amplitude
        self.lower = layers(params["lower"])
        self.lower_blocks = layers(params["lower"]["ResidualBlocks_0"])
        self.realignment, self.mask = layer(**params["realignment"]), layer(**params["mask"])
        self.upper_blocks = layers(params["upper"])
        self.refiners = nn.ModuleList(layers(params[f"refiner_{level}"]) for level in (0, 1))
        taps = torch.tensor([1.0, 4, 6, 4, 1]) / 16
        self.register_buffer("binomial", torch.outer(taps, taps)[None, None])

    def down(self, x: Tensor) -> Tensor:
        return functional.conv2d(functional.pad(x, (2,) * 4, "reflect"), self.binomial, stride=2)

    def up(self, x: Tensor) -> Tensor:
        spread = x.new_zeros(len(x), 1, 2 * x.shape[2], 2 * x.shape[3])
        spread[..., ::2, ::2] = 4 * x
        return functional.conv2d(functional.pad(spread, (2,) * 4, "reflect"), self.binomial)

    def forward(self, target: Tensor, guide: Tensor) -> Tensor:
        low = target.amin((2, 3), keepdim=True)
        gain = (target.amax((2, 3), keepdim=True) - low) / self.amplitude
        coarse, guide = (target - low) / gain, guide * self.amplitude
        half = self.down(guide)
        bands = half - self.up(self.down(half)), guide - self.up(half)

        x = functional.leaky_relu(functional.instance_norm(self.lower[0](coarse)))
        x = residual_blocks(functional.leaky_relu(self.lower[1](x)), self.lower_blocks)
        image = torch.tanh(coarse + self.lower[3](functional.leaky_relu(self.lower[2](x))))

        x = self.realignment(torch.cat([bands[0], self.up(coarse), self.up(image)], 1))
        x = functional.leaky_relu(x).contiguous(memory_format=torch.channels_last)
        mask = self.mask(residual_blocks(x, self.upper_blocks))
        for level, (band, (widen, narrow)) in enumerate(zip(bands, self.refiners, strict=True)):
            mask = narrow(functional.leaky_relu(widen(self.up(mask) if level else mask)))
            image = self.up(image) + band * mask
        return low + gain * image
