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
from trio_env.arena.statistics.counts import GameCounts
from trio_env.arena.statistics.standings import Standings, TableStandings

FORMAT_VERSION = 1
_MARKS = ("Trio tournament", '"ratings"', "win_rate", "rating", "difference")  # of RESULT_FILES
_FORMULA_STARTS = tuple("=+-@\t\r")


def to_json(result: Any) -> str:
    """Turn a result into JSON.

    Args:
        result: An `Evaluation`, `Standings`, `Score`, `CrossPlay`, `Diagnosis` or `Comparison`.

    Returns:
        One JSON object, with the result's attributes and the format's `version` as its keys.
    """
    return json.dumps({"version": FORMAT_VERSION} | _as_dict(result), indent=2)


def _as_dict(result: Any) -> dict[str, Any]:
    """With the inherited counts last, where they move no column of a CSV file."""
    return dataclasses.asdict(
        result,
        dict_factory=lambda items: dict(
            sorted(items, key=lambda item: item[0] in GameCounts.__annotations__)
        ),
    )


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
    return _csv_text([{"table": table} | _flat(result) for table, result in results])


def csv_of(results: Iterable[Any]) -> str:
    return _csv_text(list(map(_flat, results)))


def _csv_text(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(key for row in rows for key in row))
    writer.writeheader()
    writer.writerows({key: _no_formula(cell) for key, cell in row.items()} for row in rows)
    return text.getvalue()


def _no_formula(cell: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip(" \n").startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def _flat(result: Any) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, value in _as_dict(result).items():
        if name in ("partner", "seatings", "matches"):  # no row has the first two
            continue
        if name in ("stands_for", "usage", "agents", "win_rates"):
            row[name] = json.dumps(value, ensure_ascii=False) if value else ""
        elif isinstance(value, tuple):
            row[f"{name}_low"], row[f"{name}_high"] = value
        elif isinstance(value, dict):
            row |= {f"{name}_{key}": inner for key, inner in value.items()}
        else:
            row[name] = value
    return row
