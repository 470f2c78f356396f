"""`trio bench`: steps a second, with an observation and a mask at every step.

The `memory` bot chooses the moves, so games have a real length: random ones last for thousands of
moves, which hides the dealing and the costly early positions. The clock runs during the
environment's calls, resets included, and stops while a move is chosen.
"""

import argparse
import json
from collections.abc import Iterator
from time import perf_counter
from typing import Any

from trio_env.cli.tables import add_table_arguments, settings_from

_LONGEST = 3600  # seconds
_WARM_UP_CALLS = 5  # they compile, load and touch memory
_RECORDED_MOVES = 1000


def aec_step(env: Any, action: int) -> tuple[dict[str, Any], float]:
    """Step a PettingZoo environment; return the next observation, and the seconds that took."""
    started = perf_counter()
    env.step(action)
    observation, _, terminated, truncated, _ = env.last()
    if terminated or truncated:
        env.reset()
        observation = env.last()[0]
    return observation, perf_counter() - started


def aec_timings(env: Any) -> Iterator[float]:
    """The seconds that each step of Trio's AEC env takes. It replays games that the bot played."""
    from trio_env import make_agent

    bot, moves = make_agent("memory", seed=0), []
    env.reset(seed=0)
    for _ in range(_RECORDED_MOVES):
        moves.append(bot.act(env.view(env.agent_selection)))
        aec_step(env, moves[-1])

    def replay() -> Iterator[float]:
        while True:
            env.reset(seed=0)
            yield from (aec_step(env, action)[1] for action in moves)

    return replay()


def batch_timings(batch: Any) -> Iterator[float]:
    """The seconds that each step of a whole `BatchEnv` takes."""
    from trio_env.agents.memory import MemoryBot

    # A learner holds one step while it asks for the next, so two arrays are written in turn.
    bot, held = MemoryBot(seed=0), batch.reset(seed=0)
    while True:
        actions = bot.act_batch(batch.views())
        started = perf_counter()
        held = batch.step(actions)  # noqa: F841
        yield perf_counter() - started


def calls_per_second(timings: Iterator[float], seconds: float) -> float:
    """The rate of an endless series of timed calls, watched for about `seconds`."""
    for _ in range(_WARM_UP_CALLS):
        next(timings)
    calls, spent, deadline = 1, next(timings), perf_counter() + seconds
    while perf_counter() < deadline:
        calls, spent = calls + 1, spent + next(timings)
    return calls / spent


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    option = parser.add_argument
    option(
        "--observation", default="recall", help="table, recall, belief or odds (default: recall)"
    )
    option("--games", type=int, default=1024, metavar="N", help="in the batch (default: 1024)")
    option("--threads", type=int, default=1, metavar="N", help="for the batch (default: 1)")
    option("--seconds", type=float, default=2, metavar="S", help="for each figure (default: 2)")
    option("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    from trio_env import BatchEnv, trio_v0

    if not 0 < args.seconds <= _LONGEST:
        raise ValueError(f"--seconds must be above 0 and at most {_LONGEST}, not {args.seconds}")
    settings = settings_from(args)
    game: dict[str, Any] = {"table": settings, "observation": args.observation}
    env, batch = trio_v0.env(**game), BatchEnv(args.games, **game, threads=args.threads)
    result = {
        "table": settings.name,
        "observation": args.observation,
        "observation_size": env.layout.size,
        "games": args.games,
        "threads": args.threads,
        "aec_steps_per_second": round(calls_per_second(aec_timings(env), args.seconds)),
        "batch_steps_per_second": round(
            args.games * calls_per_second(batch_timings(batch), args.seconds)
        ),
    }
    if args.json:
        print(json.dumps(result))
        return
    threads = f", threads={args.threads}" if args.threads > 1 else ""
    print(f"{settings.name}, {args.observation} ({env.layout.size:,} floats) and mask, bots' games")
    for name, key in (("AEC env", "aec"), (f"BatchEnv({args.games}{threads})", "batch")):
        print(f"  {name:<28}{result[f'{key}_steps_per_second']:>12,} steps/s")
