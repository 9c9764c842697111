"""Scenes that are drawn rather than downloaded."""

from functools import partial

from guided_sr.data import scenes
from guided_sr.data.builders.base import SPLITS, Builder, Entry

_COUNTS = {"train": 200, "validation": 8, "test": 8}


class Procedural(Builder):
    """`subset` is the kind of target: `spectral` by default, `thermal` or `depth`."""

    layout = f"no files, and a subset among {', '.join(scenes.KINDS)}."

    def find(self) -> list[Entry]:
        kind = self.subset or "spectral"
        if kind not in scenes.KINDS:
            self.refuse(f"it has no subset {kind!r}")
        first = 1_000_000 * SPLITS.index(self.split)
        return [
            Entry(f"{kind}_{seed}", (), partial(scenes.draw, kind, seed))
            for seed in range(first, first + _COUNTS[self.split])
        ]
