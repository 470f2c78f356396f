"""The window of the `human` mode."""

import os
import sys
from typing import Any

from trio_env.render.scene import Scene

_LINUX_DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY")
_NO_SCREEN = ("dummy", "offscreen", "evdev")


class Window:
    def __init__(self, pygame: Any, fps: float) -> None:
        from trio_env.render.picture import HEIGHT, WIDTH

        self._pygame, self._fps = pygame, fps
        self._window = pygame.Window("Trio", (WIDTH, HEIGHT))
        self._clock = pygame.time.Clock()

    @classmethod
    def open(cls, fps: float) -> "Window | None":
        """None without a display, or without pygame-ce."""
        if sys.platform == "linux" and not any(map(os.environ.get, _LINUX_DISPLAYS)):
            return None  # SDL would find the same, but complain on stderr
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        try:
            import pygame

            pygame.display.init()
        except (ImportError, RuntimeError):
            return None
        # The original pygame installs under the same name, and has no `Window`.
        usable = pygame.display.get_driver() not in _NO_SCREEN and hasattr(pygame, "Window")
        return cls(pygame, fps) if usable else None

    def show(self, scene: Scene) -> bool:
        """False once the window's close button has been pressed."""
        from trio_env.render.picture import draw_picture

        pygame, picture = self._pygame, draw_picture(scene)
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE and event.window is self._window:
                return False
        surface = pygame.image.frombytes(picture.tobytes(), picture.size, "RGB")
        self._window.get_surface().blit(surface, (0, 0))
        self._window.flip()
        self._clock.tick(self._fps)
        return True

    def close(self) -> None:
        self._window.destroy()
