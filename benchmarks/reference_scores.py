"""Make the tables of docs/reference-scores.md from the stored scores. No game is played.

python benchmarks/reference_scores.py mine.json    prints them with a file of `trio score --json`
python benchmarks/reference_scores.py --write      rewrites the page
"""

import argparse
import json
import types
from pathlib import Path

from trio_env._util.console import plain_errors
from trio_env._util.figures import interval, remarks
from trio_env.arena import SUITES
from trio_env.arena.reports.tables import Table, markdown

STORED = Path(__file__).with_suffix(".jsonl")
PAGE = Path(__file__).parents[1] / "docs" / "reference-scores.md"
FIRST_HEADING = f"## `{next(iter(SUITES))}`"
KEPT = ("agent", "suite", "score", "ci95", "games", "truncated", "env", "package_version")
COUNTS = {"draws": 0, "forfeits": 0, "own_forfeits": 0}  # which a release's scores lack


def read_score(path, made_by):
    """The totals in a file of `trio score --json`."""
    try:
        result = COUNTS | json.loads(path.read_bytes())
        row = {key: result[key] for key in (*KEPT, *COUNTS)} | {"made_by": made_by}
        if row["suite"] not in SUITES:
            raise ValueError
        cells_of(row)
    except (ValueError, LookupError, TypeError):
        raise ValueError(f"{path} is not the output of `trio score --json`") from None
    return row


def cells_of(row):
    doubts = interval(row["ci95"], "f", 3) + remarks(types.SimpleNamespace(**row))
    return [str(row["agent"]), row["made_by"], f"{row['score']:.3f}", doubts]


def tables(rows):
    """A section for each suite, with the best score first."""
    sections = []
    for suite in SUITES:
        if ranked := sorted((r for r in rows if r["suite"] == suite), key=lambda r: -r["score"]):
            title = f"Each agent played {ranked[0]['games']:,} games."
            header = ["Agent", "Source", "Score", "95% interval"]
            table = Table(title, header, list(map(cells_of, ranked)), names=2)
            sections.append(f"## `{suite}`\n\n{markdown(table)}")
    return "\n".join(sections)


def stored():
    return [json.loads(line) for line in STORED.read_text(encoding="utf-8").splitlines()]


def page(rows):
    return PAGE.read_text(encoding="utf-8").partition(FIRST_HEADING)[0] + tables(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path, help="from `trio score AGENT --json`")
    parser.add_argument("--made-by", default="you", help="such as the command that trained them")
    parser.add_argument("--write", action="store_true", help="store them, and rewrite the page")
    args = parser.parse_args()
    new = [read_score(path, args.made_by) for path in args.files]
    if not args.write:
        suites = {row["suite"] for row in new} or SUITES
        print(tables([row for row in stored() + new if row["suite"] in suites]), end="")
        return
    rows = list({(row["agent"], row["suite"]): row for row in stored() + new}.values())
    STORED.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    PAGE.write_text(page(rows), encoding="utf-8")


if __name__ == "__main__":
    with plain_errors("reference_scores.py"):
        main()
