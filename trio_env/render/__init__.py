"""Drawing the table. Each graphics library is imported when it first has something to draw."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from trio_env._util.checks import check_choice, check_real
from trio_env.games.single import Game
from trio_env.knowledge.view import View
from trio_env.render.scene import Scene, seat_scene, spectator_scene

if TYPE_CHECKING:
    from trio_env.render.window import Window

__all__ = ["RENDER_MODES", "Renderer"]
RENDER_MODES = ("ansi", "rgb_array", "human")


class Renderer:
    """Draws a game as text, as a picture or in a window, without an environment.

    Args:
        mode: With `"ansi"`, `render` returns text, and with `"rgb_array"` a picture. With
            `"human"`, it shows a window, or prints the text where no window can be opened.
            With `None`, it draws nothing.
        fps: The most pictures that the window shows in a second. 0 sets no limit.

    Raises:
        ValueError: If `mode` is none of these, or `fps` is not a number of at least 0.
    """

    def __init__(self, mode: str | None, fps: float = 2) -> None:
        self.mode, self.fps = mode, fps
        self._check_attributes()
        self._window: Window | None = None
        self._tried_window = False

    def _check_attributes(self) -> None:
        check_choice("render_mode", self.mode, (None, *RENDER_MODES))
        check_real("fps", self.fps, 0, math.inf)

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self.mode, self.fps)  # a copy opens its own window

    def render(self, subject: View | Game) -> Any:
        """Draw the table.

        Args:
            subject: A view, which is drawn as its seat sees it, or a game, which is drawn with
                every card shown.

        Returns:
            Plain text in the mode `"ansi"`, a `uint8` array of shape `(656, 960, 3)` in the mode
            `"rgb_array"`, and otherwise `None`.

        Raises:
            TypeError: If `subject` is neither a `View` nor a `Game`.
            ValueError: If an invalid value has been assigned to `mode` or `fps`.
        """
        if not isinstance(subject, View | Game):
            raise TypeError(
                f"expected a View or a Game, not a {type(subject).__name__}: get one from "
                "game.view() or env.unwrapped.view(agent), or call env.render()"
            )
        self._check_attributes()
        if self.mode is None:
            return None
        scene = seat_scene(subject) if isinstance(subject, View) else spectator_scene(subject)
        if self.mode == "rgb_array":
            from trio_env.render.picture import draw_picture

            return np.array(draw_picture(scene))
        from trio_env.render.text import draw_text

        if self.mode == "ansi":
            return draw_text(scene).plain + "\n"
        if not self._show_in_window(scene):
            import rich

            rich.get_console().print(draw_text(scene), end="\n\n", soft_wrap=True)
        return None

    def _show_in_window(self, scene: Scene) -> bool:
        if not self._tried_window:
            from trio_env.render.window import Window

            self._window, self._tried_window = Window.open(), True
        if self._window and not self._window.show(scene, self.fps):
            self._window.close()
            self._window = None
        return self._window is not None

    def close(self) -> None:
        """Close the window, if one is open. A later `render` opens a new one."""
        if self._window:
            self._window.close()
        self._window, self._tried_window = None, False
