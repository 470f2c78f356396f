"""Drawing the table."""

from trio_env.engine.settings import check_choice
from trio_env.knowledge.view import View

RENDER_MODES = ("ansi",)


class Renderer:
    def __init__(self, mode: str | None) -> None:
        check_choice("render_mode", mode, (None, *RENDER_MODES))
        self.mode = mode

    def render(self, view: View) -> str | None:
        if self.mode is None:
            return None
        return (
            f"{view.settings.name}, turn {view.turn + 1}, player_{view.player} to {view.phase}\n"
            f"player_{view.seat} holds {view.hand}; hand sizes {view.hand_sizes}\n"
            f"middle places {view.middle_places}; trios {view.trios}\n"
            f"last event: {view.last_events(1)}"
        )

    def close(self) -> None:
        pass
