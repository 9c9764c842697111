"""What the dataset builders share: the record's features, the splits and the cache."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, NoReturn

import numpy as np
import tensorflow_datasets as tfds
from filelock import FileLock

from guided_sr import alignment
from guided_sr._support.cache import cache_folder
from guided_sr.data.pair import Pair
from guided_sr.errors import InputError

SPLITS = ("train", "validation", "test")

_GUIDE_LEVELS = 65535  # Holds 8- and 16-bit photos exactly.


class Entry(NamedTuple):
    """A pair that has been found but not yet read."""

    name: str
    files: tuple[Path, ...]
    read: Callable[[], Pair | None]
    """Gives None for a pair that turns out to be of no use."""
    measured: bool = False
    """Whether the pair has a real low-resolution input."""


class Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """One split of a dataset, prepared under a hash of its files so that it cannot go stale."""

    VERSION = tfds.core.Version("1.0.0")

    layout: ClassVar[str]
    """What the folder should hold, and where to get it."""
    protocol: ClassVar[str] = "standard"
    """The name of the protocol that the dataset is usually scored by."""

    def __init__(self, root: Path, split: str, subset: str = "", align: bool = False) -> None:
        self.root, self.split, self.subset, self.align = root, split, subset, align
        if split not in SPLITS:
            raise InputError(f"There is no split {split!r}. Choose from {', '.join(SPLITS)}.")
        self.entries = self.find()
        if not self.entries and split != "validation":
            self.refuse(f"it has no {split} images")
        self.measured = any(entry.measured for entry in self.entries)
        self.fingerprint = self._hash()
        folder = cache_folder() / "datasets" / self.fingerprint
        tfds.disable_progress_bar()
        # Several processes may start at once. And tfds announces a download, though there is none.
        with FileLock(f"{folder}.lock"), redirect_stdout(None):
            super().__init__(data_dir=folder, file_format="array_record")
            if self.entries:
                offline = tfds.download.DownloadConfig(try_download_gcs=False)
                self.download_and_prepare(download_config=offline)

    def find(self) -> list[Entry]:
        """List the split's pairs in a fixed order, having checked the folder's layout."""
        raise NotImplementedError

    def refuse(self, cause: str) -> NoReturn:
        """Say why the folder is not this dataset, and what it should hold."""
        raise InputError(f"{self.root} is no {self.name} dataset: {cause}. Expected {self.layout}")

    def hold_out(self, training: Sequence[Entry]) -> list[Entry]:
        """Return every fifth training image for `validation`, and the rest for `train`."""
        wanted = self.split == "validation"
        return [entry for index, entry in enumerate(training) if (index % 5 == 4) == wanted]

    def records(self) -> Sequence[dict[str, Any]]:
        """Open the prepared split."""
        return self.as_data_source(split=self.split) if self.entries else []

    def _hash(self) -> str:
        names = [entry.name for entry in self.entries]
        digest = hashlib.sha256(repr((self.name, str(self.VERSION), self.subset, names)).encode())
        digest.update(self.split.encode() + b"aligned" * self.align)
        for path in dict.fromkeys(path for entry in self.entries for path in entry.files):
            if not path.is_file():
                self.refuse(f"{path} is missing")
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:16]

    def _info(self) -> tfds.core.DatasetInfo:
        def image(dtype: type) -> tfds.features.Tensor:  # `Image` would need TensorFlow.
            return tfds.features.Tensor(shape=(None, None, None), dtype=dtype, encoding="zlib")

        features = {
            "name": tfds.features.Text(),
            "target": image(np.float32),
            "guide": image(np.uint16),
            "peak": np.float32,
            "unit": tfds.features.Text(),
        } | ({"measured": image(np.float32)} if self.measured else {})
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.layout,
            features=tfds.features.FeaturesDict(features),
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: Any) -> dict[str, Iterator]:
        return {self.split: self._generate_examples()}

    def _generate_examples(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for index, entry in enumerate(self.entries):
            if (pair := entry.read()) is None:
                continue
            if pair.target.shape[:2] != pair.guide.shape[:2]:
                self.refuse(
                    f"{pair.name} has a target of {pair.target.shape[:2]} pixels and a guide of "
                    f"{pair.guide.shape[:2]}, where both must be at full resolution"
                )
            target = np.where(np.isfinite(pair.target), pair.target, np.nan).astype(np.float32)
            if np.isnan(target).all():
                self.refuse(f"{pair.name} has no valid target pixel")
            guide = _registered(target, pair.guide) if self.align else pair.guide
            guide = np.rint(guide * _GUIDE_LEVELS).astype(np.uint16)
            record = {"name": pair.name, "target": target, "guide": guide, "unit": pair.unit}
            measured = {} if pair.measured is None else {"measured": np.float32(pair.measured)}
            yield index, record | measured | {"peak": pair.peak or 0}


def _registered(target: np.ndarray, guide: np.ndarray) -> np.ndarray:
    filled = np.where(np.isnan(target), np.nanmean(target), target)
    found = alignment.align(filled, guide)
    return alignment.warp(guide, found.motion) if found.verdict == "moved" else guide


def decode(record: dict[str, Any]) -> Pair:
    """Turn a stored record back into its pair."""
    return Pair(
        record["name"].decode(),
        record["target"],
        record["guide"] / np.float32(_GUIDE_LEVELS),
        float(record["peak"]) or None,
        record["unit"].decode(),
        record.get("measured"),
    )
