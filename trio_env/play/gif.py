"""A recorded game as a GIF."""

import os
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from trio_env._util.files import replacing, user_path
from trio_env.render.picture import HEIGHT, WIDTH, draw_picture
from trio_env.render.scene import Scene

MAX_GIF_MOVES = 500
_TURN_END_PAUSE, _LAST_PAUSE = 1.8, 4  # times the pace
_PALETTE_SAMPLES = 8


def write_gif(path: Path, scenes: list[Scene], width: int, pace: float) -> int:
    """Return its size in bytes. Only another GIF is replaced, and only by a whole one."""
    target = Path(os.path.realpath(user_path(path)))
    if target.exists() and not _is_gif_or_empty(target):
        raise ValueError(f"{path} is not a GIF, so it is left as it is: choose another name")
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target, may_replace=_is_gif_or_empty) as file:
        _draw(file, scenes, width, pace)
    return target.stat().st_size


def _is_gif_or_empty(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(6) in (b"", b"GIF87a", b"GIF89a")


def _draw(file: BinaryIO, scenes: list[Scene], width: int, pace: float) -> None:
    size = (width, round(HEIGHT * width / WIDTH))

    def picture(scene: Scene) -> Image.Image:
        return draw_picture(scene).resize(size, Image.Resampling.LANCZOS)

    # With one palette for all frames, each frame stores only what has changed.
    samples = [*scenes[:: len(scenes) // _PALETTE_SAMPLES + 1], scenes[-1]]
    strip = Image.new("RGB", (size[0], size[1] * len(samples)))
    for row, scene in enumerate(samples):
        strip.paste(picture(scene), (0, row * size[1]))
    palette = strip.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1)
    frames = (picture(s).quantize(palette=palette, dither=Image.Dither.NONE) for s in scenes)
    pauses = [*(_TURN_END_PAUSE if scene.lingering else 1 for scene in scenes[:-1]), _LAST_PAUSE]
    milliseconds = [max(round(1000 * pace * pause), 20) for pause in pauses]
    next(frames).save(
        file, "GIF", save_all=True, append_images=frames, duration=milliseconds, loop=0
    )
