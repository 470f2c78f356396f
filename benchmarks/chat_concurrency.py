"""How much faster concurrent games are, against a stand-in server that takes 0.2 s for a call.

    python -m benchmarks.chat_concurrency

Both runs play the same games, so they make the same calls.
"""

import argparse
import tempfile
import time

from tests.support.chat_server import ChatServer
from trio_env.arena import evaluate


def timed(server: ChatServer, deals: int, concurrency: int) -> tuple[float, int]:
    server.requests.clear()
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        evaluate(server.spec, "memory", deals=deals, concurrency=concurrency, out=folder)
        return time.perf_counter() - start, len(server.requests)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--deals", type=int, default=32)
    parser.add_argument("--concurrency", type=int, default=32)
    args = parser.parse_args()
    with ChatServer() as server:
        timed(server, 1, 1)  # loads the compiled code
        server.delay = 0.2
        many, calls = timed(server, args.deals, args.concurrency)
        print(f"{args.concurrency} at once: {calls:,} calls in {many:.1f} s", flush=True)
        one, calls = timed(server, args.deals, 1)
        print(f"one at a time: {calls:,} calls in {one:.1f} s, {one / many:.1f} times as long")


if __name__ == "__main__":
    main()
