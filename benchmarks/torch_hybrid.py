"""The hybrid model in plain PyTorch, at x4 under `area`, for one band with no holes or noise."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_networks import layer

from guided_sr.sensor.axis import Axis, right_inverse


def mirrored(x: Tensor, margin: int, axis: int) -> Tensor:
    first, last = (x.narrow(axis, start, margin).flip(axis) for start in (0, -margin))
    return torch.cat([first, x, last], axis)


def blur(x: Tensor, sigma: float) -> Tensor:
    radius, channels = int(3 * sigma + 0.5), x.shape[1]
    taps = torch.exp(-0.5 * (torch.arange(-radius, radius + 1, device=x.device) / sigma) ** 2)
    taps = (taps / taps.sum()).repeat(channels, 1, 1, 1)
    x = functional.conv2d(mirrored(x, radius, 3), taps, groups=channels)
    return functional.conv2d(mirrored(x, radius, 2), taps.mT, groups=channels)


def up(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=4, mode="bilinear")


def down(x: Tensor) -> Tensor:
    return functional.avg_pool2d(x, 4)


def total(x: Tensor) -> Tensor:
    return x.sum(1, keepdim=True)


def statistics(x: Tensor) -> tuple[Tensor, Tensor]:
    mean = blur(x, 1.0)
    return mean, (blur(((x - mean) ** 2).mean(1, keepdim=True), 1.5) + 4e-6).sqrt()


def differences(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The slopes down and across, and the Laplacian."""
    p = functional.pad(x, (1,) * 4, "replicate")
    above, below, left, right = (
        p[..., :-2, 1:-1],
        p[..., 2:, 1:-1],
        p[..., 1:-1, :-2],
        p[..., 1:-1, 2:],
    )
    return (below - above) / 2, (right - left) / 2, above + below + left + right - 4 * x


def orientation(x: Tensor, deviation: Tensor) -> Tensor:
    dy, dx, _ = differences(x)
    power = total(dx**2 + dy**2) + x.shape[1] * deviation**2
    field = torch.cat([total(dx**2 - dy**2), total(2 * dx * dy)], 1) / power
    return field - blur(field, 2.0)


def solve(covariance: Tensor, cross: Tensor, ridge: Tensor) -> Tensor:
    """Eliminate on all pixels at once, which is several times faster than `linalg.solve`."""
    eye = torch.eye(6, device=cross.device)[..., None, None]
    damped = covariance + eye * (ridge[:, None] * covariance + 9e-8)
    system = torch.cat([damped, cross[:, :, None]], 2)
    for i in range(6):
        row = system[:, i : i + 1, 1:] / system[:, i : i + 1, :1]
        system = torch.where(eye[:, i : i + 1] > 0, row, system[:, :, 1:] - system[:, :, :1] * row)
    return system[:, :, 0]


def ceiling(means: Tensor) -> Tensor:
    padded = functional.pad(means, (3,) * 4, "reflect")
    peak = functional.max_pool2d(padded[..., 1:-1, 1:-1], 5, 1)
    plateau = functional.max_pool2d(-functional.max_pool2d(-padded, 2, 1), 6, 1)
    return peak + 4 * (peak - plateau).relu()


def bounded(image: Tensor, means: Tensor) -> Tensor:
    low, high = -ceiling(-means), ceiling(means)
    blocks = torch.clamp(functional.pixel_unshuffle(image, 4), low, high)
    lost = means - blocks.mean(1, keepdim=True)
    room = torch.where(lost > 0, high, low) - blocks
    share = lost.abs() / (room.mean(1, keepdim=True).abs() + 1e-7)
    return functional.pixel_shuffle(blocks + share.clamp(max=1) * room, 4)


def limited(x: Tensor) -> Tensor:
    return x * torch.rsqrt(1 + (x**2).mean(1, keepdim=True))


class Hybrid(nn.Module):
    def __init__(self, params: dict, shape: tuple[int, int]) -> None:
        super().__init__()
        # PyTorch orders a cell's values by channel first, and we by pixel first.
        order = np.arange(80).reshape(16, 5).T.ravel()
        entry, leaving = params["entry"], params["exit"]
        self.entry = layer(entry["kernel"][:, :, np.r_[order, 80:92]], entry["bias"])
        self.exit = layer(leaving["kernel"][..., order], leaving["bias"][order])
        self.evidence, self.shares = layer(**params["evidence"]), layer(**params["shares"])
        self.find, self.pooled = (layer(**params["context"][name]) for name in ("find", "mix"))
        self.sensor, self.corrections = layer(**params["sensor"]), layer(**params["corrections"])
        self.spatial, self.mix, self.told = (
            nn.ModuleList(layer(**params[f"block_{index}"][name]) for index in range(8))
            for name in ("spatial", "mix", "sensor")
        )
        for name, size in zip(("rows", "columns"), shape, strict=True):
            matrix = right_inverse(Axis("area", size, size // 4)).toarray()
            self.register_buffer(name, torch.tensor(matrix, dtype=torch.float32))
        self.register_buffer("layout", torch.eye(7)[2, :, None, None])
        self.register_buffer("pairs", torch.triu_indices(6, 6))
        position = torch.zeros(6, 6, dtype=torch.long)
        position[*self.pairs] = position[*self.pairs.flip(0)] = torch.arange(21)
        self.register_buffer("position", position)

    def interpolate(self, x: Tensor) -> Tensor:
        return self.rows @ x @ self.columns.T

    def trunk(self, x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        for index, (spatial, mix) in enumerate(zip(self.spatial, self.mix, strict=True)):
            if index == 2:
                x = x + self.pooled(blur(self.find(limited(x)).relu(), 3.0))
            told = self.told[index](x.new_zeros(1, 6, 1, 1))
            gate, value = (spatial(limited(x)) + told).chunk(2, 1)
            x = x + mix(gate.relu() * value)
        return x

    def forward(self, measured: Tensor, guide: Tensor) -> Tensor:
        unit, offset = torch.std_mean(measured, (2, 3), correction=0, keepdim=True)
        target = (measured - offset) / unit
        colours = torch.cat([guide, guide.clamp(min=1e-6) ** 2.2], 1)
        reduced = down(colours)
        details, smooth = colours - self.interpolate(reduced), self.interpolate(target)
        g, t = reduced - blur(reduced, 0.6), target - blur(target, 0.6)
        products = blur(g[:, self.pairs[0]] * g[:, self.pairs[1]], 1.4)
        covariance, variances = products[:, self.position], products[:, self.position.diag()] + 9e-8
        cross, power = blur(g * t, 1.4), blur(t * t, 1.4) + 1e-12
        trial = solve(covariance, cross, torch.full_like(t, 5e-4))
        fit = solve(
            covariance, cross, 5e-5 + 0.3 * (1 - total(trial * cross) / power).clamp(1e-6, 1)
        )
        detail, residual = total(up(fit) * details), t - total(fit * g)

        (mean, deviation), (tone, spread) = statistics(target), statistics(reduced[:, :3])
        error = blur(residual**2, 1.5)
        scale = (4 * error + (0.1 * deviation) ** 2).sqrt()
        contrast = (blur(down(total(details[:, :3] ** 2) / 3), 1.5) + spread**2).sqrt()
        own = torch.cat([smooth - up(mean), detail], 1) / up(deviation)
        fine = functional.pixel_unshuffle(torch.cat([own, (guide - up(tone)) / up(contrast)], 1), 4)
        ratios = [(scale / deviation).log(), (contrast / spread).log(), (contrast / 2e-3).log() / 4]
        layout = self.layout.expand(len(t), 7, *t.shape[2:])
        shared = total(orientation(target, deviation) * orientation(reduced[:, :3], spread))
        evidence = [5 * blur(shared, 1.5), 8 * blur(shared, 3.0)]
        evidence += [(power / deviation**2 + 0.01).log() + 1.5]
        evidence += [(cross / (variances * power).sqrt())[:, 3:], 4 * tone - 1]
        entering = self.entry(torch.cat([fine, residual / scale, *ratios, 0 * t, layout], 1))
        denoising, nothing = -t, torch.zeros_like(t)
        maps = [nothing, (target - mean) / deviation, denoising / scale, *[nothing] * 4]
        entering = entering + self.sensor(torch.cat(maps, 1))
        features = self.trunk(entering + self.evidence(torch.cat(evidence, 1)))

        gain, added, gains = functional.pixel_shuffle(self.exit(features), 4).split([1, 1, 3], 1)
        injected = total(gains * details[:, :3]) / up(contrast)
        image = smooth + (1 + gain) * detail + up(scale) * (added + injected)
        confidence = 1 / (error + 4e-6)
        neighbours = blur(confidence * fit, 1.5) / blur(confidence, 1.5)

        def blend(shares: Tensor) -> Tensor:
            same, alone, near = shares.split([1, 3, 1], 1)
            single = torch.cat([0 * alone, alone], 1) * cross / variances
            change = (same / 4 - near - total(alone)) * fit + single + near * neighbours
            return total(up(change) * details)

        plain, finest, shift = self.shares(features).split([5, 5, 2], 1)
        image = image + total(up(shift / 4) * torch.cat(differences(detail)[:2], 1))
        image = image + blend(plain) + differences(blend(finest / 4))[2]
        corrections = torch.cat([scale, nothing, denoising, blur(mean, 1.5) - mean], 1)
        image = image + self.interpolate(total(self.corrections(features) * corrections))
        return bounded(image + self.interpolate(target - down(image)), target) * unit + offset
