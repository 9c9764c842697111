"""How often alignment finds a moved guide again, and how often it accepts a foreign one."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from guided_sr import Degradation
from guided_sr.alignment import align
from guided_sr.data.pair import Pair
from guided_sr.resample import resize_on_host

TRIALS_EACH = 4
LIMIT = 0.1


def run(pairs: Sequence[Pair]) -> Iterator[list[str]]:
    """Yield a row for each trial, on targets reduced x4."""
    rng = np.random.default_rng(0)
    targets = [Degradation("bicubic", 4).on_host(pair.target) for pair in pairs]
    misses = []
    for target, pair in zip(targets, pairs, strict=True):
        size, frame = np.array(pair.guide.shape[:2]), (target.shape[0], target.shape[1])
        unperturbed = align(target, pair.guide)
        for _ in range(TRIALS_EACH):
            zoom, shift = 1 + rng.uniform(-LIMIT, LIMIT), rng.uniform(-LIMIT, LIMIT, 2) * size
            offset = (1 - zoom) * (size - 1) / 2 + shift
            guide = ndimage.affine_transform(
                pair.guide, [zoom, zoom, 1], [*offset, 0], order=1, mode="nearest"
            )
            if (found := align(target, guide)).estimate:
                move = complex(shift[1], shift[0]) / size[1]
                pairings = (
                    (found.estimate, unperturbed.estimate or unperturbed.motion),
                    (found.motion, unperturbed.motion),
                )
                gaps = (zoom * new(frame) + move - old(frame) for new, old in pairings)
                misses.append([np.abs(gap).mean() * frame[1] for gap in gaps])
    yield ["moved guides that are accepted", _share(len(misses), TRIALS_EACH * len(pairs))]
    estimated, applied = (np.array(misses) < 0.5).sum(axis=0)
    yield [
        "of those, within half a pixel of the unperturbed estimate",
        _share(estimated, len(misses)),
    ]
    yield ["the same for the motions that are applied", _share(applied, len(misses))]

    foreign = [
        bool(align(targets[i], resize_on_host(pairs[j].guide, targets[i].shape[:2])).estimate)
        for i, j in itertools.permutations(range(len(pairs)), 2)
    ]
    yield ["other pairs' guides that are accepted", _share(sum(foreign), len(foreign))]


def _share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.1%})"
