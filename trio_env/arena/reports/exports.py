"""Results as JSON, CSV and files."""

import csv
import dataclasses
import io
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from trio_env._util.files import atomic_write, user_path
from trio_env.arena.reports.pages import html_report
from trio_env.arena.running.store import RESULT_FILES
from trio_env.arena.statistics.standings import Standings, TableStandings

FORMAT_VERSION = 1
_MARKS = ("Trio tournament", '"ratings"', "win_rate", "rating", "difference")  # of RESULT_FILES
_FORMULA_STARTS = tuple("=+-@\t\r")


def to_json(result: Any) -> str:
    """Turn a result into JSON.

    Args:
        result: An `Evaluation`, `Standings`, `Score`, `CrossPlay` or `Diagnosis`.

    Returns:
        One JSON object, with the result's attributes and the format's `version` as its keys.
    """
    return json.dumps({"version": FORMAT_VERSION} | dataclasses.asdict(result), indent=2)


def write_results(standings: Standings, folder: str | os.PathLike[str]) -> None:
    """Write a tournament's report and its figures.

    The files are report.html, results.json, matches.csv, ratings.csv and differences.csv.

    Args:
        standings: The result of `tournament`.
        folder: The folder for the files. It is made if it does not exist.

    Raises:
        TypeError: If `standings` is another kind of result.
        ValueError: If the folder has a file of one of these names that no tournament wrote.
    """
    if not isinstance(standings, Standings):
        kind = type(standings).__name__
        raise TypeError(f"expected a tournament's Standings, not {kind}: for that, use to_json")
    scopes: dict[str, Standings | TableStandings] = {one.table: one for one in standings.tables}
    if len(scopes) > 1:
        scopes = {"all": standings, **scopes}
    texts = (
        html_report(standings),
        f"{to_json(standings)}\n",
        _csv((table.table, match) for table in standings.tables for match in table.matches),
        _csv((name, row) for name, scope in scopes.items() for row in scope.ratings),
        _csv((name, row) for name, scope in scopes.items() for row in scope.differences),
    )
    write_over_our_own(user_path(folder), zip(RESULT_FILES, _MARKS, texts, strict=True))


def write_over_our_own(folder: Path, files: Iterable[tuple[str, str, str]]) -> None:
    """Write each (name, mark, text), unless one would replace a file that lacks its mark."""
    files = list(files)
    for name, mark, _ in files:
        if (folder / name).exists() and mark.encode() not in (folder / name).read_bytes():
            raise ValueError(
                f"{folder} has a {name} of another kind: move it, or choose a new folder"
            )
    folder.mkdir(parents=True, exist_ok=True)
    for name, _, text in files:
        atomic_write(folder / name, text.encode(errors="backslashreplace"))


def _csv(results: Iterable[tuple[str, Any]]) -> str:
    rows = [{"table": table} | _flat(result) for table, result in results]
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _flat(result: Any) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, value in vars(result).items():
        if name in ("partner", "seatings"):  # a tournament has neither
            continue
        if name == "stands_for":
            row[name] = json.dumps(value, ensure_ascii=False) if value else ""
        elif isinstance(value, tuple):
            row[f"{name}_low"], row[f"{name}_high"] = value
        elif isinstance(value, dict):
            row |= {f"{name}_{key}": inner for key, inner in value.items()}
        elif isinstance(value, str) and value.startswith(_FORMULA_STARTS):
            row[name] = f"'{value}"  # or a spreadsheet would run the name as a formula
        else:
            row[name] = value
    return row
