"""A model as one self-contained program, for runtimes other than this library."""

from guided_sr.export.files import export

__all__ = ["export"]
