"""A small real language model from end to end: what its prompts cost, its scores, and GRPO.

    make language-model

It needs the extras `chat` and `grpo`, and downloads the model. The server listens on 127.0.0.1.
"""

import argparse
import contextlib
import itertools
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from trio_env.arena import probe_positions
from trio_env.records import self_play
from trio_env.text import messages_for

BIN, EXAMPLE = Path(sys.executable).parent, Path(__file__).parents[1] / "examples" / "grpo.py"
PARTS = ("cost", "score", "grpo")


def run(program: str, *words: object) -> None:
    print("$", program, *words, flush=True)
    subprocess.run([BIN / program, *map(str, words)], check=True)


def cost(model: str) -> None:
    """For a model that plays as the bot `memory` does, and gives no bad reply."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    sets = {"probe": ([one.view for one in itertools.islice(probe_positions(), 200)], 200)}
    for table in ("simple-3", "spicy-6"):
        records = self_play("memory", 100, table)
        sets[table] = [v for record in records for v, _ in record.decisions() if v.seat == 0], 100
    for name, (views, games) in sets.items():
        prompts = tokenizer.apply_chat_template(
            [messages_for(view) for view in views], add_generation_prompt=True, return_dict=True
        )
        tokens = list(map(len, prompts["input_ids"]))
        print(
            f"{name}: {len(views) / games:.1f} calls and {sum(tokens) / games:,.0f} tokens each; "
            f"a prompt has {statistics.mean(tokens):.0f} tokens, and at most {max(tokens):,}"
        )


@contextlib.contextmanager
def served(model: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        host, port = free.getsockname()
    options = f"--host {host} --port {port} --dtype float32 --default-seed 0 --log-level warning"
    with subprocess.Popen([BIN / "transformers", "serve", model, *options.split()]) as server:
        try:
            while not listens(host, port):
                if server.poll() is not None:
                    sys.exit("the server did not start")
                time.sleep(1)
            yield f"http://{host}:{port}/v1"
        finally:
            server.terminate()


def listens(host: str, port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((host, port)) == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--deals", type=int, default=3)
    parser.add_argument("--positions", type=int, default=9)
    parser.add_argument("--steps", type=int, default=3)
    args = parser.parse_args()
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    Path("runs").mkdir(exist_ok=True)
    out = Path(tempfile.mkdtemp(prefix="language-model-", dir="runs"))

    if "cost" in args.parts:
        cost(args.model)
    if "score" in args.parts:
        with served(args.model) as url:
            agent = f"chat@model={args.model},base_url={url},temperature=0,max_tokens=32"
            keep = "--out", out / "eval", "--records", out / "games.jsonl"
            run("trio", "eval", agent, "--against", "memory", "--deals", args.deals, *keep)
            run("trio", "probe", agent, "--positions", args.positions)
    if "grpo" in args.parts:
        prompts = out / "prompts.jsonl"
        run("trio", "prompts", prompts, "--positions", 100, "--table", "easy")  # short prompts
        small = "--steps", args.steps, "--replies", 2, "--max-tokens", 16
        run("python", EXAMPLE, prompts, "--model", args.model, *small, "--out", out / "grpo")


if __name__ == "__main__":
    main()
