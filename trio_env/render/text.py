"""A scene as text: plain for `ansi`, coloured in a terminal."""

from rich.text import Text

from trio_env.render.scene import COLOURS, FACE_UP, Card, Scene, Turn

_MARKS = {"match": "[{}]", "trio": "[{}]", "miss": ">{}<", "remembered": "({})", "swapped": "*{}*"}
_RESULTS = {"match": "", "miss": "  no match", "trio": "  trio!"}
_CARD_WIDTH = 4


def draw_text(scene: Scene, log: bool = True) -> Text:
    seen_by = "a spectator" if scene.viewer is None else f"seat {scene.viewer}"
    lines = [Text.assemble((scene.title, "bold"), f" | turn {scene.turn} | seen by {seen_by}")]
    labels = [f"{s.seat} {s.name}{f' ({s.team[-1]})' if s.team else ''}" for s in scene.seats]
    label_width = max(len("middle"), *map(len, labels)) + 1
    hand_width = _CARD_WIDTH * max(len(seat.cards) for seat in scene.seats)
    lines.append(Text())
    for seat, label in zip(scene.seats, labels, strict=True):
        mark = ">" if seat.active else "*" if seat.winner else " "
        line = Text.assemble((f"{mark} {label:{label_width}}", "bold" if mark != " " else ""))
        line.append_text(Text().join(map(_card, seat.cards)))
        if seat.trios:
            line.append(" " * (hand_width - _CARD_WIDTH * len(seat.cards)) + "  trios:")
            for number in seat.trios:
                line.append(f" {number}", f"bold {COLOURS[number]}")
                line.append(_connected_to(number, scene), "dim")
        lines.append(line)
    if scene.middle:
        places = "".join(f"{place:3} " for place in range(len(scene.middle)))
        lines.append(Text.assemble(f"\n  {'middle':{label_width}}", *map(_card, scene.middle)))
        lines.append(Text(f"  {'place':{label_width}}{places}", "dim"))
    if log:
        lines += [Text()] * bool(scene.log) + [_log_line(turn, label_width) for turn in scene.log]
    lines += [Text(), *(Text(line) for line in (scene.caption,) if line)]
    lines.append(Text(scene.status, "bold"))
    for line in lines:
        line.rstrip()
    return Text("\n").join(lines)


def _connected_to(number: int, scene: Scene) -> str:
    connected = scene.connections.get(number)
    return f"(~{','.join(map(str, connected))})" if connected else ""


def _card(card: Card) -> Text:
    if card.number is None:
        return Text(" ## " if card.look == "down" else "  . ", "dim")
    colour = COLOURS[card.number]
    style = f"bold white on {colour}" if card.look in FACE_UP else f"bold {colour}"
    figure = _MARKS.get(card.look, " {} ").format(f"{card.number:2}")
    return Text(figure, "dim" if card.look == "remembered" else style)


def _log_line(turn: Turn, label_width: int) -> Text:
    cards = zip(turn.cards, turn.sources, strict=True)
    shown = ", ".join(f"{card.number} ({source})" for card, source in cards)
    result = _RESULTS[turn.cards[-1].look] if turn.cards else turn.note
    return Text(f"  {turn.who:{label_width}} {shown}{result}", "dim")
