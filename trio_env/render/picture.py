"""A scene as a picture: where everything lies on the table."""

import math
import textwrap

from PIL import Image

from trio_env.render.canvas import (
    CARD_ASPECT,
    CREAM,
    FELT,
    GOLD,
    LINE,
    MUTED,
    NIGHT,
    PANEL,
    Canvas,
)
from trio_env.render.scene import COLOURS, FACE_UP, Card, Scene, Seat, Turn

WIDTH, HEIGHT = 960, 656
_CENTRE, _GAP, _PADDING = WIDTH // 2, 6, 12
_TOP_ROW, _SIDE_ROW, _OWN_ROW = 58, 206, 428
_LEFT, _RIGHT = (184, _SIDE_ROW, 304), (776, _SIDE_ROW, 304)
_TOP_PAIR = ((256, _TOP_ROW, 428), (704, _TOP_ROW, 428))
_TOP_TRIPLE = tuple((x, _TOP_ROW, 280) for x in (184, _CENTRE, 776))
# By players: the centre, top and greatest width of each other seat, clockwise from the viewer.
_PLACES = {
    2: ((_CENTRE, _TOP_ROW, 520),),
    3: _TOP_PAIR,
    4: (_LEFT, (_CENTRE, _TOP_ROW, 428), _RIGHT),
    5: (_LEFT, *_TOP_PAIR, _RIGHT),
    6: (_LEFT, *_TOP_TRIPLE, _RIGHT),
}
_LOG_ENTRIES = 8
_TEAM_COLOURS = (GOLD, "#8ecdff", "#ffa8cf")


def draw_picture(scene: Scene) -> Image.Image:
    canvas = Canvas(WIDTH, HEIGHT)
    canvas.box((16, 44, WIDTH - 32, 532), 28, FELT, LINE, 1.5)
    _header(canvas, scene)
    own, count = scene.viewer or 0, len(scene.seats)
    _seat(canvas, scene, scene.seats[own], (_CENTRE, _OWN_ROW, 620), 54)
    for steps, place in enumerate(_PLACES[count], 1):
        _seat(canvas, scene, scene.seats[(own + steps) % count], place, 42)
    _middle(canvas, scene)
    canvas.text(_CENTRE, 386, scene.caption, 19, room=880)
    over = not any(seat.active for seat in scene.seats)
    canvas.text(_CENTRE, 410, scene.status, 18 if over else 15, GOLD if over else MUTED, bold=over)
    _log(canvas, scene.log)
    return canvas.finish()


def _header(canvas: Canvas, scene: Scene) -> None:
    for x, y, number in ((38, 16, 7), (32, 27, 1), (44, 27, 2)):
        canvas.disc(x, y, 5, COLOURS[number])
    canvas.text(58, 22, "Trio", 21, align="l", bold=True)
    canvas.text(110, 23, f"{scene.title}. {scene.goal}.", 14, MUTED, "l", room=650)
    viewer = "Spectator" if scene.viewer is None else f"Seen by seat {scene.viewer}"
    canvas.text(WIDTH - 28, 23, f"{viewer}  |  Turn {scene.turn:,}", 14, MUTED, "r")


def _card(canvas: Canvas, scene: Scene, left: float, top: float, width: float, card: Card) -> None:
    canvas.card(left, top, width, card, scene.connections.get(card.number or 0, ()))


def _seat(
    canvas: Canvas, scene: Scene, seat: Seat, place: tuple[int, int, int], largest_card: int
) -> None:
    centre, top, width = place
    left, count = centre - width / 2, len(seat.cards)
    edge = GOLD if seat.winner else CREAM if seat.active else None
    canvas.box((left, top, width, 56 + largest_card * CARD_ASPECT), 16, PANEL, edge, 1.5)
    badge = _TEAM_COLOURS[seat.seat % (len(scene.seats) // 2)] if seat.team else MUTED
    canvas.disc(left + 24, top + 20, 10, badge)
    canvas.text(left + 24, top + 20, str(seat.seat), 13, NIGHT, bold=True)
    label = f"{seat.name}  ({seat.team})" if seat.team else seat.name
    step = min(27, (width - 130) / max(len(seat.trios), 1))  # many trios overlap
    room = width - 56 - step * len(seat.trios)
    canvas.text(left + 42, top + 20, label, 15, edge or CREAM, "l", bool(edge), room)
    for index, number in enumerate(seat.trios, 1 - len(seat.trios)):
        _trio(canvas, left + width - 34 + step * index, top + 9, number)
    size = min(largest_card, (width - 2 * _PADDING + _GAP) / max(count, 1) - _GAP)
    start = centre - (count * (size + _GAP) - _GAP) / 2
    row = top + 44 + (largest_card - size) * CARD_ASPECT / 2
    for index, card in enumerate(seat.cards):
        lift = 5 if card.look in (*FACE_UP, "swapped") else 0
        _card(canvas, scene, start + index * (size + _GAP), row - lift, size, card)


def _trio(canvas: Canvas, left: float, top: float, number: int) -> None:
    for depth in (4, 2, 0):
        area = (left + depth, top - depth + 2, 20, 22)
        canvas.box(area, 4, COLOURS[number], CREAM, 0.5)
    canvas.text(left + 10, top + 13, str(number), 13, "#ffffff", bold=True)


def _middle(canvas: Canvas, scene: Scene) -> None:
    """On a table without a middle, the turn's cards lie there."""
    cards = scene.middle or (*scene.face_up, *[Card("gone")] * (3 - len(scene.face_up)))
    rows = 2 if len(scene.middle) > 3 and len(scene.seats) > 3 else 1
    size, columns = (44 if rows == 2 else 68), math.ceil(len(cards) / rows)
    step, row_height = size + 12, size * CARD_ASPECT + 24
    for place, card in enumerate(cards):
        row, column = divmod(place, columns)
        left = _CENTRE - (columns * step - 12) / 2 + column * step
        top = 280 - rows * row_height / 2 + row * row_height
        _card(canvas, scene, left, top, size, card)
        if scene.middle:
            canvas.text(left + size / 2, top + size * CARD_ASPECT + 12, str(place), 11, MUTED)


def _log(canvas: Canvas, log: tuple[Turn, ...]) -> None:
    older_swaps = [turn for turn in log if not turn.cards][:-1]
    if len(log) > _LOG_ENTRIES:  # without those, a whole round always fits
        log = tuple(turn for turn in log if not any(turn is swap for swap in older_swaps))
    step = min(150, (WIDTH - 48) / max(len(log), 1))
    for index, turn in enumerate(log):
        left = 28 + index * step
        canvas.text(left, 590, turn.who, 12, CREAM, "l", room=step - 8)
        for row, line in enumerate(textwrap.wrap(turn.note, 20)):
            canvas.text(left, 610 + 15 * row, line, 11, MUTED, "l", room=step - 8)
        for order, (card, source) in enumerate(zip(turn.cards, turn.sources, strict=True)):
            canvas.card(left + 4 + order * 36, 603, 21, card)
            canvas.text(left + 14.5 + order * 36, 644, source, 10, MUTED)
