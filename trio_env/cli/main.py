"""The `trio` command. It imports only the module of the command asked for, so it starts at once."""

import argparse
import atexit
import contextlib
import importlib
import os
import sys
from collections.abc import Sequence

from trio_env import __version__
from trio_env._util.console import plain_errors, printable, saying_when_compiling
from trio_env.cli.first_run import compile_on_a_spare_core

# Name -> (module in this package with `add_arguments(parser)` and `run(args)`, help line)
COMMANDS = {
    "eval": ("evaluate", "measure one agent's win rate against others"),
    "tournament": ("tournament", "play agents against each other, rate them and write a report"),
    "score": ("score", "score an agent on the benchmark suite"),
    "compare": ("compare", "compare methods over several seeds, and write tables for a paper"),
    "crossplay": ("crossplay", "measure who plays well with whom in a team"),
    "diagnose": ("diagnose", "find the kind of decision that costs an agent its games"),
    "probe": ("probe", "measure how far back an agent remembers"),
    "prompts": ("prompts", "write probe positions as prompts for training a language model"),
    "play": ("play", "play a game yourself"),
    "replay": ("replay", "watch a recorded game"),
    "selfplay": ("selfplay", "record an agent's games against itself, each on a new deal"),
    "bench": ("bench", "measure steps a second"),
    "soak": ("soak", "check the rules' invariants on random moves"),
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="trio",
        description="Play the card game Trio and measure agents at it.",
        epilog="`trio COMMAND --help` lists a command's options. `trio-train` trains a policy.",
    )
    parser.add_argument("--version", action="version", version=f"trio-env {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    complain = parser.error
    with plain_errors("trio"):
        for name, (module_name, summary) in COMMANDS.items():
            description = f"{summary[0].upper()}{summary[1:]}."
            command = commands.add_parser(name, help=summary, description=description)
            if words[:1] == [name]:
                module = importlib.import_module(f"{__package__}.{module_name}")
                module.add_arguments(command)
                command.set_defaults(run=module.run, command_line=["trio", *words])
                complain = command.error  # its own usage shows the right flags
        args, unknown = parser.parse_known_args(words or ["--help"])
        if unknown:
            complain(printable(f"unrecognized arguments: {' '.join(unknown)}"))
        with (
            contextlib.ExitStack() as ending,
            saying_when_compiling(lambda: compile_on_a_spare_core(ending)),
        ):
            code = args.run(args) or 0
        if argv is None and getattr(args, "json", False):
            # Registered last, it runs first: what an agent prints on exit stays out of the JSON.
            atexit.register(os.dup2, 2, 1)
        return code


if __name__ == "__main__":
    sys.exit(main())
