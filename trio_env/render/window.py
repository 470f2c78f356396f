"""The window of the `human` mode."""

import math
import os
import sys
import time
from typing import Any

from trio_env.render.scene import Scene

_LINUX_DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY")
_NO_SCREEN = ("dummy", "offscreen", "evdev")


class Window:
    def __init__(self, pygame: Any) -> None:
        from trio_env.render.picture import HEIGHT, WIDTH

        self._pygame = pygame
        self._window = pygame.Window("Trio", (WIDTH, HEIGHT))
        self._last_shown = -math.inf

    @classmethod
    def open(cls) -> "Window | None":
        """None without a display, or without pygame-ce."""
        if sys.platform == "linux" and not any(map(os.environ.get, _LINUX_DISPLAYS)):
            return None  # SDL would find the same, but complain on stderr
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL swallows SIGTERM
        try:
            import pygame

            pygame.display.init()
        except (ImportError, RuntimeError):
            return None
        # The original pygame installs under the same name, and has no `Window`.
        usable = pygame.display.get_driver() not in _NO_SCREEN and hasattr(pygame, "Window")
        return cls(pygame) if usable else None

    def show(self, scene: Scene, fps: float) -> bool:
        """An `fps` of 0 sets no pace. False once the window's close button has been pressed."""
        from trio_env.render.picture import draw_picture

        pygame, picture = self._pygame, draw_picture(scene)
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE and event.window is self._window:
                return False
        surface = pygame.image.frombytes(picture.tobytes(), picture.size, "RGB")
        self._window.get_surface().blit(surface, (0, 0))
        self._window.flip()
        if fps:  # Ctrl-C cannot interrupt pygame's own clock
            time.sleep(max(self._last_shown + 1 / fps - time.monotonic(), 0))
        self._last_shown = time.monotonic()
        return True

    def close(self) -> None:
        self._window.destroy()
