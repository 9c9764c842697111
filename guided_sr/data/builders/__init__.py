"""One tfds builder for each layout of files."""

from guided_sr.data.builders.base import Builder
from guided_sr.data.builders.cave import Cave, CaveCubes
from guided_sr.data.builders.flir import FlirAdas, FlirAligned
from guided_sr.data.builders.multiresolution import Multiresolution, Sentinel2Chips
from guided_sr.data.builders.nyu import Nyu
from guided_sr.data.builders.pairs import Pairs
from guided_sr.data.builders.pansharpening import Pansharpening
from guided_sr.data.builders.procedural import Procedural
from guided_sr.data.builders.ulb17_vt import Ulb17Vt

BUILDERS: dict[str, type[Builder]] = {
    builder.name: builder
    for builder in (
        Pairs,
        Procedural,
        Cave,
        CaveCubes,
        Ulb17Vt,
        FlirAligned,
        FlirAdas,
        Nyu,
        Pansharpening,
        Multiresolution,
        Sentinel2Chips,
    )
}
