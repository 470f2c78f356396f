import csv
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

from tests.arena.support import SAMPLES, assert_fits, save_policy, shards_in
from trio_env.arena import compare, evaluate, score, suites, to_json, write_comparison
from trio_env.arena.reports.curves import Curve, mean_curve
from trio_env.arena.statistics.comparison import comparison_of
from trio_env.cli.main import main

pytestmark = pytest.mark.usefixtures("elsewhere")
GROUPS = {"good": ["forgetful@0.01", "forgetful@0.02", "memory"], "poor": "forgetful@0.5"}
NAMES = [
    "=1+1",
    "@a",
    " -b",
    r"<i>c</i> | *d* [e](f) &amp; `g`",
    r"\input{h} 5% $i$ #~^_",
    "j\nk\x1b",
]


@pytest.fixture(scope="module")
def result():
    return compare(GROUPS, "forgetful", deals=100)


def texts_in(svg):
    root = ElementTree.parse(svg).getroot()
    return ["".join(one.itertext()) for one in root.iter("{http://www.w3.org/2000/svg}text")]


def test_each_seed_gets_what_it_would_alone(result):
    good, poor = result.groups
    alone = [
        evaluate(agent, "forgetful", deals=100) for agent in (*GROUPS["good"], "forgetful@0.5")
    ]
    assert good.matches + poor.matches == alone
    assert good.win_rates == [one.win_rate for one in alone[:3]]
    assert good.win_rate == pytest.approx(np.mean(good.win_rates))
    assert good.score == pytest.approx(3 * good.win_rate)
    [lead] = result.differences
    assert lead.difference == pytest.approx(good.win_rate - poor.win_rate)
    assert lead.better == "good" and lead.ci95[0] < lead.difference < lead.ci95[1]


def test_one_seed_gets_the_interval_over_deals_and_says_so(result):
    good, poor = result.groups
    assert (poor.ci95, poor.interval_over) == (poor.matches[0].ci95, "deals")
    assert good.interval_over == "seeds and deals"
    assert result.differences[0].interval_over == "one group's seeds and deals"
    assert "interval over deals" in str(result)


def test_copies_of_an_agent_are_one_seed_and_one_group_can_be_written_twice():
    for _ in range(2):
        with pytest.warns(UserWarning, match="it is one seed"):
            [group] = compare({"a": ["memory", "memory"]}, "memory", deals=2, out="run").groups
    assert (group.agents, group.interval_over) == (["memory"], "deals")


def test_on_a_suite_each_match_counts_alike(monkeypatch):
    brief = suites.Suite(("simple-3", "simple-6"), 20, ("random", "forgetful"))
    monkeypatch.setitem(suites.SUITES, "brief", brief)
    [group] = compare({"a": ["memory", "forgetful"]}, suite="brief").groups
    scores = [score(agent, "brief") for agent in group.agents]
    assert group.score == pytest.approx(np.mean([one.score for one in scores]))
    assert group.win_rate == pytest.approx(np.mean([one.win_rate for one in group.matches]))
    assert group.matches == scores[0].matches + scores[1].matches


def test_a_folder_resumes_also_under_other_names(result):
    assert compare(GROUPS, "forgetful", deals=100, out="run") == result
    kept = shards_in(Path("run"))
    compare({"a": GROUPS["good"], "b": GROUPS["poor"]}, "forgetful", deals=100, out="run")
    assert shards_in(Path("run")) == kept and "| a |" in Path("run/comparison.md").read_text()


def test_names_stay_text_in_every_file():
    compare(dict.fromkeys(NAMES, "memory"), "memory", deals=1, out="run")
    shown = [*NAMES[:-1], r"j\nk\x1b"]
    page = MarkdownIt().enable("table").render(Path("run/comparison.md").read_text())
    groups = ElementTree.fromstring(f"<p>{page}</p>").find("table/tbody")
    assert [(row[0].text, len(row[0])) for row in groups] == [(one.strip(), 0) for one in shown]
    tex = Path("run/comparison.tex").read_text()
    assert r"\textbackslash{}input\{h\} 5\% \$i\$ \#\textasciitilde{}\textasciicircum{}\_ &" in tex
    assert not re.search(r"(?<!\\)[%#_]|[<>|\x1b]", tex)
    for name in ("comparison.csv", "comparison-differences.csv"):
        with Path("run", name).open(newline="") as file:
            firsts = list(dict.fromkeys(row[0] for row in csv.reader(file)))
        assert firsts[1:6] == ["'=1+1", "'@a", "' -b", *NAMES[3:5]]
    assert set(NAMES[:-1]) <= set(texts_in("run/comparison.svg"))


def test_greek_letters_and_relations_are_math_in_latex():
    compare({"λ≥0.9 Δθ": "memory"}, "memory", deals=1, out="run")
    tex = Path("run/comparison.tex").read_text()
    assert r"\ensuremath{\lambda}\ensuremath{\ge}0.9 \ensuremath{\Delta}\ensuremath{\theta}" in tex


def test_the_curves_of_training_folders_are_overlaid():
    for seed in range(3):
        run = shutil.copytree(SAMPLES / "training-v2" / "run", f"run-{seed}")
        save_policy(Path(run), seed)
        if seed:
            shutil.copy(SAMPLES / "training-results-v1" / "results.json", run)
    with pytest.warns(UserWarning, match="run-0 has no finished run"):
        compare({"<a>": ["run-0", "run-1", "run-2"], "b": "run-1", "c": "memory"}, deals=1, out="o")
    labels = [text.partition(" against")[0] for text in texts_in("o/curves.svg")]
    assert labels[-3:] == ["<a> (2 seeds)", "b (1 seed, interval over deals)", "fair share"]


def test_curves_are_averaged_where_all_of_them_reach():
    short, long = (
        Curve([2, 4], [1, 1], [0.1, 0.1], [0, 0]),
        Curve([1, 3, 5], [0, 1, 2], *[[0] * 3] * 2),
    )
    mean = mean_curve([short, long])
    assert (mean.steps, mean.times_fair_share) == ([2, 4], [0.75, 1.25])
    assert min(mean.margin95) > 12.7 * 0.25  # Student's t for two seeds


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": ["memory"]}, "must be a dict"),
        ({"groups": {"a": []}}, "needs 1 to 100 agents"),
        ({"groups": {"": "memory"}}, "name must be text"),
        ({"groups": {"a": ["memory", "memry"]}}, "unknown agent"),
        ({"suite": "classic-v1", "deals": 5}, "a suite fixes"),
        ({"suite": "classic"}, "suite must be"),
        ({"deals": 0}, "deals must be"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(arguments, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"groups": {"a": "memory"}, "out": "run"} | arguments)
    assert not Path("run").exists()


def test_results_on_other_deals_do_not_compare():
    one, other = (evaluate("memory", "memory", deals=2, seed=seed) for seed in (0, 1))
    with pytest.raises(ValueError, match="same tables and deals"):
        comparison_of({"a": [one], "b": [other]})


def test_a_users_own_table_is_not_overwritten(result):
    Path("comparison.tex").write_text("mine")
    for write in (lambda: write_comparison(result, "."), lambda: compare(GROUPS, out=".")):
        with pytest.raises(ValueError, match="choose a new folder"):
            write()
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def test_the_command_gives_the_same(result, capsys):
    groups = f"--group good {' '.join(GROUPS['good'])} --group poor forgetful@0.5"
    main(f"compare {groups} --against forgetful --deals 100 --workers 1 --json".split())
    assert json.loads(capsys.readouterr().out) == json.loads(to_json(result))
    assert len(list(Path().glob("runs/comparison-*/comparison*"))) == 6


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--group memory", "'memory' has none"),
        ("--group a memory --group a bayes", "two groups are called 'a'"),
        ("--group a memory --suite full-v1 --players 4", "a suite fixes"),
        ("--group a memory --suite full-v1 --seed 0", "a suite fixes"),
    ],
)
def test_the_command_refuses(line, message, capsys):
    with pytest.raises(SystemExit):
        main(f"compare {line}".split())
    assert message in capsys.readouterr().err


def test_json_of_version_1_keeps_its_keys(result):
    assert_fits(
        json.loads((SAMPLES / "comparison-v1.json").read_text()), json.loads(to_json(result))
    )
