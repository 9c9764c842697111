"""A split of a dataset, as a sequence of pairs."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from guided_sr.data.builders import BUILDERS
from guided_sr.data.builders.base import decode
from guided_sr.data.pair import Pair
from guided_sr.errors import InputError

CACHED_PAIRS = 256


class Dataset:
    """Prepares its files on first use, and keeps the latest pairs decoded.

    Args:
        name: A key of `BUILDERS`.
        root: The folder that holds the files. `procedural` needs none.
        split: `train`, `validation` or `test`.
        subset: The band of `cave`, or the kind of `procedural` scene.
        align: Whether each guide is first moved onto its full-resolution target.
    """

    def __init__(
        self,
        name: str,
        root: str | Path = "",
        split: str = "test",
        subset: str = "",
        align: bool = False,
    ) -> None:
        if name not in BUILDERS:
            raise InputError(f"There is no dataset {name!r}. Choose from {', '.join(BUILDERS)}.")
        if name != "procedural" and not (root and Path(root).is_dir()):
            cause = f"{root} is not a folder" if root else "No folder was given"
            raise InputError(f"{cause}. The {name} dataset needs {BUILDERS[name].layout}")
        builder = BUILDERS[name](Path(root), split, subset, align)
        self.name, self.split, self.subset = name, split, subset
        self.fingerprint, self.measured = builder.fingerprint, builder.measured
        self.protocol = builder.protocol
        self._records = builder.records()
        self._decoded = lru_cache(CACHED_PAIRS)(lambda index: decode(self._records[index]))
        self._arguments = name, root, split, subset, align

    def __reduce__(self) -> tuple:
        """A worker process opens the dataset for itself."""
        return Dataset, self._arguments

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, index: int) -> Pair:
        return self._decoded(index)

    def __iter__(self) -> Iterator[Pair]:
        return (decode(self._records[index]) for index in range(len(self)))
