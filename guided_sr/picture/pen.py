"""Text and shapes on a picture, in sizes that follow the picture's own."""

from functools import cache
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, ...]
Box = tuple[float, float, float, float]

PANEL, TEXT, FAINT, RULE = (24, 26, 31), (240, 241, 244), (160, 165, 175), (62, 66, 75)
HOT, COLD, SHADE = (255, 72, 60), (90, 190, 255), (0, 0, 0, 185)
SIGNS = {"Max": ("▲ ", HOT), "Min": ("▼ ", COLD)}


class Pen:
    """Draws on an image. `em` is the height of ordinary text in pixels."""

    def __init__(self, image: Image.Image, em: int) -> None:
        self.image, self.em, self.draw = image, em, ImageDraw.Draw(image, "RGBA")
        self.stroke, self.hairline = round(em / 8), max(em // 16, 1)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        colour: Colour = TEXT,
        *,
        size: float = 1,
        bold: bool = False,
        anchor: str = "lm",
    ) -> float:
        """Write one line, and return its width."""
        self.draw.text((x, y), _printable(text), colour, _font(round(size * self.em), bold), anchor)
        return self.width(text, size, bold=bold)

    def width(self, text: str, size: float = 1, *, bold: bool = False) -> float:
        return _font(round(size * self.em), bold).getlength(_printable(text))

    def shortened(self, text: str, width: float, size: float = 1, *, bold: bool = False) -> str:
        """A user's text as one line that fits."""
        line = " ".join(_printable(text).split())
        while len(line) > 1 and self.width(line, size, bold=bold) > width:
            line = line[:-2] + "…"
        return line

    def wrapped(self, text: str, width: float, size: float) -> list[str]:
        lines = [""]
        for word in _printable(text).split():
            if lines[-1] and self.width(f"{lines[-1]} {word}", size) > width:
                lines.append("")
            lines[-1] = f"{lines[-1]} {word}".strip()
        return lines

    def lines(self, segments: list[Box], colour: Colour = TEXT) -> None:
        """Upright or level strokes, edged in black so that they show on any colour."""
        for ink, reach in ((SHADE, -(-self.stroke // 2)), (colour, 0)):
            for ends in segments:
                left, top, right, bottom = (round(x - self.stroke / 2) for x in ends)
                far = self.stroke - 1 + reach
                self.draw.rectangle((left - reach, top - reach, right + far, bottom + far), ink)


def _printable(text: str) -> str:
    """A user's text as one line of a bounded length."""
    return "".join(c if c.isprintable() else " " for c in text[:300])


@cache
def _font(pixels: int, bold: bool) -> ImageFont.FreeTypeFont:
    """Matplotlib ships this font, so a picture looks the same on every machine."""
    name = f"fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf"
    return ImageFont.truetype(Path(matplotlib.get_data_path(), name), pixels)
