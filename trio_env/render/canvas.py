"""Smooth shapes, lettering and cards on a Pillow image."""

import functools
import unicodedata
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from trio_env.render.scene import COLOURS, FACE_UP, Card

NIGHT, FELT, PANEL, LINE = "#0d1b21", "#14504a", "#0f3f3b", "#2a6a62"
CREAM, MUTED, GOLD, RED = "#fbf6ea", "#9cc2bb", "#ffd166", "#ff6b6b"
_BACK, _BACK_LINE, _BACK_FIGURE = "#27335f", "#5566a8", "#b9c4f2"
_RINGS = {"match": CREAM, "miss": RED, "trio": GOLD, "swapped": GOLD}
_SCALE = 2  # Pillow does not smooth the edges of shapes, so all is drawn large and then reduced
CARD_ASPECT = 1.4


@functools.cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size * _SCALE)


def _lettered(text: str) -> str:
    """Pillow's own font has only ASCII."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "".join(letters).encode("ascii", "replace").decode()


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self._image = Image.new("RGB", (width * _SCALE, height * _SCALE), NIGHT)
        self._draw = ImageDraw.Draw(self._image)

    def finish(self) -> Image.Image:
        return self._image.reduce(_SCALE)

    def box(
        self,
        area: tuple[float, float, float, float],
        radius: float,
        fill: str | None,
        outline: str | None = None,
        thickness: float = 1,
    ) -> None:
        """`area` is left, top, width and height."""
        left, top, width, height = (round(value * _SCALE) for value in area)
        corners = (left, top, left + width - 1, top + height - 1)
        pen = round(thickness * _SCALE)
        self._draw.rounded_rectangle(corners, round(radius * _SCALE), fill, outline, pen)

    def disc(self, x: float, y: float, radius: float, fill: str) -> None:
        corners = [value * _SCALE for value in (x - radius, y - radius, x + radius, y + radius)]
        self._draw.ellipse(corners, fill)

    def text_width(self, text: str, size: int) -> float:
        return _font(size).getlength(_lettered(text)) / _SCALE

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: int,
        colour: str = CREAM,
        align: str = "m",
        bold: bool = False,
        room: float = 1e9,
    ) -> None:
        """`align` is "l", "m" or "r", and `y` is the middle of a capital. It shrinks to fit."""
        size = max(min(size, int(size * room / max(self.text_width(text, size), 1))), 6)
        where, weight = (x * _SCALE, (y + 0.35 * size) * _SCALE), size / 22 if bold else 0
        self._draw.text(
            where, _lettered(text), colour, _font(size), f"{align}s", stroke_width=weight
        )

    def card(
        self, left: float, top: float, width: float, card: Card, corners: tuple[int, ...] = ()
    ) -> None:
        height, radius = width * CARD_ASPECT, width * 0.15
        area, x, y = (left, top, width, height), left + width / 2, top + height / 2
        if card.look == "gone":
            self.box(area, radius, None, LINE)
            return
        if ring := _RINGS.get(card.look):
            edge = max(width * 0.06, 1.5)
            around = (left - edge, top - edge, width + 2 * edge, height + 2 * edge)
            self.box(around, radius + edge, ring)
        else:
            self.box((left, top + width * 0.05, width, height), radius, "#0a2c29")
        if card.number is None or card.look == "remembered":
            self._back(area, card.number)
            return
        colour = COLOURS[card.number]
        paper, ink = (colour, "#ffffff") if card.look in FACE_UP else (CREAM, colour)
        self.box(area, radius, paper)
        self.text(x, y, str(card.number), round(width * 0.58), ink, bold=True)
        self._pips(x, top + height * 0.86, width, ink)
        margin, size = width * 0.1, max(round(width * 0.22), 9)
        for number, at, align in zip(corners, (margin, width - margin), "lr", strict=False):
            tint = ink if card.look in FACE_UP else COLOURS[number]
            self.text(left + at, top + height * 0.14, str(number), size, tint, align, bold=True)

    def _pips(self, x: float, y: float, width: float, colour: str) -> None:
        for step in (-1, 0, 1) if width > 26 else ():
            self.disc(x + step * width * 0.13, y, width * 0.035, colour)

    def _back(self, area: tuple[float, float, float, float], number: int | None) -> None:
        left, top, width, height = area
        x, y, inset = left + width / 2, top + height / 2, width * 0.08
        self.box(area, width * 0.15, _BACK)
        inner = (left + inset, top + inset, width - 2 * inset, height - 2 * inset)
        self.box(inner, width * 0.09, None, _BACK_LINE)
        if number:
            self.text(x, y, str(number), round(width * 0.45), _BACK_FIGURE)
            return
        for right, down in ((0, -0.13), (-0.125, 0.085), (0.125, 0.085)):
            self.disc(x + right * width, y + down * width, width * 0.09, _BACK_LINE)
