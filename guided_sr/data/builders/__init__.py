"""One tfds builder for each layout of files."""

from guided_sr.data.builders.base import Builder
from guided_sr.data.builders.cave import Cave, CaveCubes
from guided_sr.data.builders.pairs import Pairs
from guided_sr.data.builders.procedural import Procedural

BUILDERS: dict[str, type[Builder]] = {
    builder.name: builder for builder in (Cave, CaveCubes, Pairs, Procedural)
}
