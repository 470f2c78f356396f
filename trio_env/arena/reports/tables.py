"""A comparison's tables, as text, Markdown and LaTeX. In each, a name stays text."""

import html
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from trio_env._util.console import printable
from trio_env._util.figures import interval, interval_in_points, points, remarks
from trio_env.arena.statistics.comparison import Comparison, Group, GroupDifference

# pdfLaTeX stops at these unless they are written as math, and methods are often named with them.
_MATH = {"≤": "le", "≥": "ge", "≠": "ne", "≈": "approx", "∞": "infty"} | {
    char: unicodedata.name(char).split()[-1].lower().replace("lamda", "lambda")
    for char in "αβγδεζηθικλμνξπρστυφχψω"
}
_MATH |= {char: _MATH[char.lower()].title() for char in "ΓΔΘΛΞΠΣΦΨΩ"}
_LATEX = {
    **{char: rf"\ensuremath{{\{name}}}" for char, name in _MATH.items()},
    **{char: f"\\{char}" for char in "#$%&_{}"},
    **{char: f"{{{char}}}" for char in "[]*`"},  # an argument of \\, or half of a ligature
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


class Table(NamedTuple):
    """The first `names` columns are text, and the rest figures."""

    title: str
    header: list[str]
    rows: list[list[str]]
    names: int = 1


def tables_of(result: Comparison) -> list[Table]:
    header = ["Method", "Seeds", "Win rate", "95% interval"]
    header += ["Score", "95% interval"] * bool(result.suite)
    rows = []
    for one in result.groups:
        row = [one.name, str(len(one.agents)), f"{one.win_rate:.1%}", interval(one.ci95)]
        rows.append(
            row + [f"{one.score:.3f}", interval(one.score_ci95, "f", 3)] * bool(result.suite)
        )
    groups = Table(result.conditions, header, rows)
    differences = Table(
        "The win rate of A minus that of B, in percentage points, on the same deals.",
        ["A", "B", "Better", "Difference", "95% interval"],
        [
            [one.group, one.other, better, points(one.difference), interval_in_points(one.ci95)]
            for one in result.differences
            for better in [one.better or "cannot tell"]
        ],
        names=3,
    )
    tables = _with_doubts(groups, result.groups), _with_doubts(differences, result.differences)
    return [table for table in tables if table.rows]


def _with_doubts(table: Table, results: Sequence[Group | GroupDifference]) -> Table:
    """Add what each interval covers, and any games that did not end in a plain win or loss."""
    columns = {"Interval over": [one.interval_over for one in results]}
    if any(map(remarks, results)):
        columns["Games"] = [remarks(one, "") for one in results]
    rows = [row + more for row, *more in zip(table.rows, *columns.values(), strict=True)]
    return table._replace(header=[*table.header, *columns], rows=rows)


def markdown(table: Table) -> str:
    rule = [":--" if index < table.names else "--:" for index in range(len(table.header))]
    header, *rows = (map(_for_markdown, row) for row in (table.header, *table.rows))
    lines = (f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
    return f"{_for_markdown(table.title)}\n\n{''.join(lines)}"


def _for_markdown(text: str) -> str:
    """Not every renderer takes a backslash before every sign, but all take an entity."""
    text = re.sub(r"[\\`*_\[\]|]", r"\\\g<0>", html.escape(printable(text), quote=False))
    return re.sub(r"[$~]|:(?=//)", lambda sign: f"&#{ord(sign[0])};", text)


def latex(table: Table) -> str:
    """It needs no package."""
    header, *rows = (
        " & ".join(_for_latex(cell, at >= table.names) for at, cell in enumerate(row)) + r" \\"
        for row in (table.header, *table.rows)
    )
    lines = (
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_for_latex(table.title)}}}",
        rf"\begin{{tabular}}{{{('l' * table.names).ljust(len(table.header), 'r')}}}",
        *(r"\hline", header, r"\hline", *rows, r"\hline"),
        r"\end{tabular}",
        r"\end{table}",
    )
    return "".join(f"{line}\n" for line in lines)


def _for_latex(text: str, is_figure: bool = False) -> str:
    text = "".join(_LATEX.get(char, char) for char in printable(text))
    return re.sub(r"-(?=\d)", "$-$", text) if is_figure else re.sub(r"-(?=-)", "-{}", text)
