"""The terminal, for playing and for replays."""

from rich.console import Console
from rich.text import Text

from trio_env.render.scene import Scene
from trio_env.render.text import draw_text


class Screen:
    """Redraws a terminal, so that old tables do not give the cards away; adds to a pipe."""

    def __init__(self) -> None:
        self._console = Console(soft_wrap=True, highlight=False)

    def show(self, scene: Scene, footer: str = "") -> None:
        self._console.clear()
        self._console.print(draw_text(scene), end="\n\n")
        if footer:
            self.say(footer, "dim")

    def say(self, words: str, style: str = "") -> None:
        self._console.print(Text(words, style))

    def ask(self, prompt: str = "> ") -> str:
        try:
            answer = " ".join(input(prompt).lower().split())
        except EOFError:
            return "quit"
        return "quit" if answer in ("q", "exit") else answer
