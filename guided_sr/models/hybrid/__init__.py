"""The default model: local regression, a small network that corrects it, and consistency.

Like LaMAR, the network works at low resolution and predicts gains for the guide's fine detail.
Like the Method of Multipliers, the result must explain the measurement. Everything that the
network sees is divided by a local deviation, so it knows neither units nor modalities.
"""

from guided_sr.models.hybrid.network import Hybrid

__all__ = ["Hybrid"]
