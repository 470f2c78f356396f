import itertools
import json
import threading

import pytest

from tests.arena.agents import Diarist, Model
from tests.arena.support import SAMPLES, recorded
from trio_env.agents.replies import ServerError
from trio_env.arena import (
    AgentFailure,
    CapReached,
    Usage,
    compare,
    crossplay,
    diagnose,
    evaluate,
    tournament,
)
from trio_env.arena.running.transcripts import Transcript, outcomes_of
from trio_env.mixture import Mixture

pytestmark = pytest.mark.usefixtures("few_draws")


@pytest.fixture(autouse=True)
def temporary_folders(tmp_path_factory, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(folder := tmp_path_factory.mktemp("temporary")))
    return folder


@pytest.fixture(scope="module")
def unbroken():
    model = Model()
    return evaluate(model, "memory", deals=2), len(model.asked)


def failing_after(calls, error):
    count = itertools.count()

    def before():
        if next(count) >= calls:
            raise error

    return before


def test_the_result_is_the_same_at_any_concurrency_and_on_any_workers(unbroken):
    result, calls = unbroken
    assert result.usage == {"Model": Usage("test-v1", calls, 10 * calls, 2 * calls, 0, 0, 0, 0, 0)}
    assert evaluate(Model(), "memory", deals=2, concurrency=4, workers=2) == result


def test_as_many_calls_as_allowed_are_under_way_at_once_and_no_more():
    together, under_way, most = threading.Barrier(4, timeout=20), [], []

    def before():
        under_way.append(1)
        most.append(len(under_way))
        together.wait()
        under_way.pop()

    evaluate(Model(["empty", "empty"], before=before), "memory", deals=4, concurrency=4, workers=2)
    assert max(most) == 4


def test_each_kind_of_bad_reply_is_counted_and_the_second_forfeits(tmp_path):
    result, records = recorded(tmp_path, Model(["cut_off", "illegal"]), "memory", deals=2)
    assert (result.wins, result.forfeits, result.own_forfeits, result.truncated) == (0, 6, 6, 0)
    assert result.usage["Model"] == Usage("test-v1", 12, 120, 24, 0, 0, 6, 0, 6)
    for record in records:
        assert record.result.ending == "forfeit"
        assert record.replies == {len(record.moves): ("bad ?cut_off", "bad ?illegal")}


def test_replies_are_recorded_at_the_models_own_moves(tmp_path):
    result, records = recorded(tmp_path, "memory", Model(["empty"], (None, None)), deals=1)
    usage = result.usage["Model"]
    assert usage.calls == usage.calls_without_usage == 2 * usage.empty
    for record in records:
        assert record.replies == {
            move: ("bad ?empty", f"Move: {action}")
            for move, (view, action) in enumerate(record.decisions())
            if record.agents[view.seat] == "Model"
        }


@pytest.mark.parametrize("concurrency", [1, 5])
@pytest.mark.parametrize(
    ("error", "raised"), [(ServerError("500"), ServerError), (KeyError("oops"), AgentFailure)]
)
def test_a_failure_stops_the_run_and_a_resume_repeats_no_call(
    error, raised, concurrency, tmp_path, unbroken
):
    first, second = Model(before=failing_after(30, error)), Model()
    run = {"against": "memory", "deals": 2, "out": tmp_path, "concurrency": concurrency}
    with pytest.raises(raised):
        evaluate(first, **run, illegal_action="forfeit")
    with pytest.raises(ValueError, match="asks a language model and may have changed"):
        evaluate(second, **run)
    assert evaluate(second, **run, resume=True) == unbroken[0]
    assert (len(first.asked), len(second.asked)) == (30, unbroken[1] - 30)


def test_a_run_with_no_folder_keeps_its_games_only_if_it_stops(temporary_folders, unbroken):
    evaluate(Model(["empty"] * 2), "memory", deals=1)
    with pytest.raises(CapReached) as stop:
        evaluate(first := Model(), "memory", deals=2, max_calls=20)
    [folder] = temporary_folders.iterdir()
    assert str(folder) in stop.value.__notes__[0]
    assert evaluate(second := Model(), "memory", deals=2, out=folder, resume=True) == unbroken[0]
    assert len(first.asked) + len(second.asked) == unbroken[1]


def test_an_opponent_with_a_memory_sees_all_of_a_resumed_game(tmp_path):
    with pytest.raises(CapReached):
        evaluate(Model(), Diarist, deals=1, out=tmp_path, max_calls=8)
    resumed = evaluate(Model(), Diarist, deals=1, out=tmp_path, resume=True)
    assert resumed == evaluate(Model(), Diarist, deals=1)


def test_progress_counts_single_games_also_after_a_resume(tmp_path):
    seen, run = [], {"against": "memory", "deals": 2, "out": tmp_path, "resume": True}
    with pytest.raises(CapReached):
        evaluate(Model(["empty"] * 2), **run, max_calls=8, progress=lambda *now: seen.append(now))
    evaluate(Model(["empty"] * 2), **run, progress=lambda *now: seen.append(now))
    assert seen == [(played, 6) for played in (0, 1, 2, 3, 4, 4, 5, 6)]


@pytest.mark.parametrize("cap", [{"max_calls": 21}, {"max_total_tokens": 20 * 12}])
def test_a_cap_holds_for_all_matches_together(cap):
    model = Model(["empty"])
    with pytest.raises(CapReached, match="after 20 calls and 240 tokens"):
        tournament([model, "memory", "random"], deals=3, concurrency=32, **cap)
    assert len(model.asked) == 10


def test_a_cap_on_tokens_that_nobody_counts_stops_the_run():
    model = Model(tokens=(None, None))
    with pytest.raises(CapReached, match="does not count its tokens"):
        evaluate(model, "memory", deals=3, concurrency=8, max_total_tokens=10**6)
    assert len(model.asked) == 1


def test_a_models_forfeits_excuse_no_other_agent():
    with pytest.raises(AgentFailure, match="Illegal"):
        evaluate(Model(), "tests.arena.agents:Illegal", deals=1)


@pytest.mark.parametrize("option", ["concurrency", "max_calls", "max_total_tokens"])
def test_its_options_are_refused_if_they_are_invalid_or_of_no_use(option):
    with pytest.raises(ValueError, match="none takes part"):
        evaluate("memory", "memory", **{option: 8})
    with pytest.raises(ValueError, match=f"{option} must be"):
        evaluate(Model(), "memory", **{option: 0})


def test_other_prompts_and_damaged_games_are_played_again(tmp_path, caplog):
    run = {"against": "memory", "deals": 1, "out": tmp_path, "resume": True}
    evaluate(Model(["empty"] * 2), **run)
    (tmp_path / "shards" / "0-0.1.json").write_text('{"moves": [')
    model = Model(["empty"] * 2)
    evaluate(model, **run)
    assert len(model.asked) == 1 and "Playing 1 shards again" in caplog.text
    model.version = "test-v2"
    assert evaluate(model, **run).usage["Model"].version == "test-v2"
    assert len(model.asked) == 4


@pytest.mark.parametrize(
    "play",
    [
        lambda model: tournament([model, "memory"], deals=1),
        lambda model: crossplay([model, "memory"], "memory", deals=1),
        lambda model: diagnose(model, "memory", coach="memory", deals=1),
        lambda model: compare({"a": [model], "b": ["memory"]}, "memory", deals=1),
        lambda model: evaluate("memory", Mixture({model: 1, "memory": 1}), deals=3),
    ],
)
def test_every_kind_of_run_reports_its_calls_and_forfeits(play):
    model = Model(["empty", "unparsable"])
    result = play(model)
    assert result.usage["Model"].calls == 2 * len(model.asked) > 0
    assert result.forfeits and "games forfeited" in str(result)


def test_a_stored_game_of_version_1_opens():
    stored = (SAMPLES / "transcript-v1.json").read_text()
    game = Transcript.model_validate(json.loads(stored))
    first = game.answers[0]
    assert game.decision_after(game.moves[: first.move], "Model") == first.decision
    assert [reply.fault for reply in first.decision.replies] == ["empty", None]
    assert outcomes_of([game]).num_moves.tolist() == [[len(game.moves)]]
