"""Hints and the board's opinions come from the named agent, and give no hidden card away."""

import pytest
from fastapi.testclient import TestClient

from tests.support.recorded import COUNTING, Counting, Script, look_alike, played
from trio_env import Game, Settings, make_agent
from trio_env.cli.main import main
from trio_env.play import human_game, terminal_replay
from trio_env.play.advice import ask
from trio_env.play.human_game import Dealer
from trio_env.records import GameRecord, write_records
from trio_env.records.lines import to_line
from trio_env.web import board, server

GOSSIP, TELLTALE = f"{__name__}:Gossip", f"{__name__}:Telltale"


class Gossip:
    """Its choice depends on every hand that any of its instances has seen."""

    seen = 0

    def act(self, view):
        Gossip.seen = hash((Gossip.seen, view.hand))
        return view.legal_actions[Gossip.seen % len(view.legal_actions)]


class Telltale:
    def act(self, view):
        raise RuntimeError(f"stuck with {view.hand}")


@pytest.fixture(scope="module", params=["simple-3", "spicy-4-teams"])
def twins(request):
    """Two records that seat 0 cannot tell apart."""
    whole = played(request.param)
    record = GameRecord(whole.settings, whole.deal, whole.moves[:12])
    twin = look_alike(record, 0)
    assert twin.deal.hands != record.deal.hands
    return record, twin


def on_the_board(record, *_):
    app = server.make_app(Dealer(Settings(), [GOSSIP, TELLTALE], COUNTING))
    with TestClient(app, base_url="http://127.0.0.1") as client:
        file = client.post("/api/files", content=to_line(record)).json()["id"]
        questions = [("", {"move": move}) for move in range(len(record.moves) + 1)]
        questions += [
            ("/moves", {"move": len(record.moves)}),
            ("/next", {"move": len(record.moves), "after": 0, "kind": "disagreement"}),
        ]
        answers = [
            client.get(f"/api/files/{file}{route}", params={"agent": agent, "seat": 0} | query)
            for agent in (COUNTING, GOSSIP, TELLTALE)
            for route, query in questions
        ]
    assert all(answer.is_success or "stuck with" in answer.text for answer in answers)
    return [answer.text for answer in answers]


def in_a_pipe(record, tmp_path, capsys, _):
    write_records(tmp_path / "game.jsonl", [record])
    main(["replay", str(tmp_path / "game.jsonl"), "--seat", "0", "--agent", GOSSIP])
    return capsys.readouterr().out


def as_hints(record, _, __, monkeypatch):
    monkeypatch.setattr(Script, "record", record)
    monkeypatch.setattr(human_game, "Game", lambda settings, seed: Game(settings, deal=record.deal))
    others = ["tests.support.recorded:Script"] * (record.settings.num_players - 1)
    table, hints = Dealer(record.settings, others, GOSSIP).deal(), []
    for action in record.moves:
        if table.waiting_for == "agent":
            table.play_for_agent(table.ask_agent())
        else:
            hints.append(table.hint())
            table.play(action)
    return hints


def plant_opinions_of_all_seats(monkeypatch):
    for module in (board, terminal_replay):
        monkeypatch.setattr(module, "may_follow", lambda seat, mover: True)


def plant_a_look_at_the_next_hand(monkeypatch):
    def hint(table):
        Gossip.seen = hash(table._game.hands)
        return honest(table)

    honest = human_game.HumanGame.hint
    monkeypatch.setattr(human_game.HumanGame, "hint", hint)


@pytest.mark.parametrize(
    ("interface", "plant_a_leak"),
    [
        (on_the_board, plant_opinions_of_all_seats),
        (in_a_pipe, plant_opinions_of_all_seats),
        (as_hints, plant_a_look_at_the_next_hand),
    ],
)
def test_a_seat_is_shown_the_same_in_games_that_it_cannot_tell_apart(
    twins, interface, plant_a_leak, tmp_path, capsys, monkeypatch
):
    def shown(record):
        Gossip.seen = 0
        return interface(record, tmp_path, capsys, monkeypatch)

    assert shown(twins[0]) == shown(twins[1])
    plant_a_leak(monkeypatch)
    assert shown(twins[0]) != shown(twins[1])


def test_advice_follows_an_act_that_replaces_the_inherited_one():
    class Contrary(Counting):
        def act(self, view):
            return view.legal_actions[0]

    view, patched = Game(seed=0).view(), make_agent("champion")
    assert ask(patched, "champion", view, weigh=True).probabilities
    patched.act = Contrary().act
    for agent in (Contrary(), patched):
        assert ask(agent, "mine", view, weigh=True) == (0, None)


def test_an_agent_that_exits_is_named():
    class Leaving:
        def act(self, view):
            raise SystemExit

    with pytest.raises(ValueError, match=r"agent 'mine' failed in seat \d: SystemExit"):
        ask(Leaving(), "mine", Game(seed=0).view())


def test_a_mixture_seats_one_member_in_each_game():
    dealer = Dealer(Settings(), ["mixture@memory=1,random=1"] * 2, "memory", seed=0)
    kinds = {tuple(type(one).__name__ for one in dealer.deal()._agents.values()) for _ in range(12)}
    assert kinds == {("MemoryBot",) * 2, ("RandomBot",) * 2}
