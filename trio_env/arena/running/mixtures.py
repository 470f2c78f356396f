"""A `Mixture` as the arena holds it: each member is an entrant, and each game draws one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trio_env.arena.running.entrants import Entrant, what_names_stand_for


@dataclass(frozen=True, eq=False, kw_only=True)
class Mixed(Entrant):
    members: tuple[Entrant, ...]
    weights: tuple[float, ...]
    draws_as: str  # mixtures with the same name here make the same draw in a game

    @classmethod
    def over(
        cls, name: str, members: Sequence[Entrant], weights: Sequence[float], **fields: Any
    ) -> "Mixed":
        return cls(
            name,
            None,
            all(one.is_batched for one in members),
            all(one.is_ours for one in members),
            files_sha256=" ".join(filter(None, (one.files_sha256 for one in members))) or None,
            members=tuple(members),
            weights=tuple(map(float, weights)),
            **fields,
        )

    def choices(self) -> dict[Entrant, float]:
        return dict(zip(self.members, self.weights, strict=True))

    def meanings(self) -> dict[str, str]:
        return super().meanings() | what_names_stand_for(self.members)

    def identity(self) -> Any:
        return self.name, [one.identity() for one in self.members], self.weights
