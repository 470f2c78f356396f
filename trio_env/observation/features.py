"""The shape of what an action-scoring network reads."""

from typing import Any, NamedTuple

from trio_env.engine.state import NUM_SOURCES, TOP_NUMBER

# One row for each revealing action. During swaps the first 13 stand for the offers and declining.
ROWS = NUM_SOURCES


class FeatureShape(NamedTuple):
    """How many features there are of each number, each action and the game.

    An action's first feature says whether it is considered at all.
    """

    number_features: int
    action_features: int
    game_features: int

    @property
    def size(self) -> int:
        per_row = 2 * TOP_NUMBER + self.action_features
        return TOP_NUMBER * self.number_features + ROWS * per_row + self.game_features

    def split(self, flat: Any) -> tuple[Any, Any, Any, Any]:
        """Rows of an array or tensor as numbers, links, actions and game."""
        count, links = len(flat), TOP_NUMBER * self.number_features
        actions = links + ROWS * 2 * TOP_NUMBER
        return (
            flat[:, :links].reshape(count, TOP_NUMBER, self.number_features),
            flat[:, links:actions].reshape(count, ROWS, 2, TOP_NUMBER),
            flat[:, actions : -self.game_features].reshape(count, ROWS, self.action_features),
            flat[:, -self.game_features :],
        )

    def parts(self, flat: Any) -> dict[str, Any]:
        """The same by name, for one row too."""
        if flat.shape[-1:] != (self.size,) or flat.ndim > 2:
            raise ValueError(f"expected rows of {self.size} values, not shape {tuple(flat.shape)}")
        parts = self.split(flat) if flat.ndim == 2 else (one[0] for one in self.split(flat[None]))
        return dict(zip(("numbers", "links", "actions", "game"), parts, strict=True))
