"""A recorded game from move to move: as scenes, and as a GIF."""

from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from trio_env.records import GameRecord
from trio_env.render.picture import HEIGHT, WIDTH, draw_picture
from trio_env.render.scene import Scene, game_scene

MAX_GIF_MOVES = 500
_TURN_END_PAUSE, _LAST_PAUSE = 1.8, 4  # times the pace
_PALETTE_SAMPLES = 8


def scenes(record: GameRecord, seat: int | None, start: int, stop: int) -> Iterator[Scene]:
    """The table after `start` moves, after one more, and so on to `stop`."""
    game = record.replay(start)
    for action in record.moves[start:stop]:
        yield game_scene(game, seat, record.agents)
        game.step(action)
    yield game_scene(record.replay(stop), seat, record.agents)  # only a replay knows of a forfeit


def write_gif(path: Path, film: list[Scene], width: int, pace: float) -> None:
    size = (width, round(HEIGHT * width / WIDTH))

    def picture(scene: Scene) -> Image.Image:
        return draw_picture(scene).resize(size, Image.Resampling.LANCZOS)

    # With one palette for all frames, each frame stores only what has changed.
    samples = [*film[:: len(film) // _PALETTE_SAMPLES + 1], film[-1]]
    sheet = Image.new("RGB", (size[0], size[1] * len(samples)))
    for row, scene in enumerate(samples):
        sheet.paste(picture(scene), (0, row * size[1]))
    palette = sheet.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1)
    frames = (picture(s).quantize(palette=palette, dither=Image.Dither.NONE) for s in film)
    pauses = [*(_TURN_END_PAUSE if scene.lingering else 1 for scene in film[:-1]), _LAST_PAUSE]
    milliseconds = [max(round(1000 * pace * pause), 20) for pause in pauses]
    path.parent.mkdir(parents=True, exist_ok=True)
    next(frames).save(
        path, "GIF", save_all=True, append_images=frames, duration=milliseconds, loop=0
    )
