import pytest
import torch

from tests.examples.lessons import assert_scored_as_trained
from trio_env.records import self_play, write_records


def test_self_play_trains_and_warns_before_it_replaces_a_file(run_example):
    first, second = (run_example("self_play_ppo", "--steps 1 --deals 2") for _ in range(2))
    assert_scored_as_trained(first, "self_play_odds", "self_play_ppo:make_agent")
    assert "replaces" not in first and "replaces self_play_odds.pt" in second


def test_self_play_credits_each_seat_along_its_own_moves(run_example, monkeypatch):
    import self_play_ppo

    monkeypatch.setattr(self_play_ppo, "GAMMA", 0.5)
    monkeypatch.setattr(self_play_ppo, "LAMBDA", 1.0)
    # Seat 0 takes a trio, and then seat 1 wins. The next game is cut off by the rollout's end.
    seats = torch.tensor([0, 1, 2, 0, 1, 2, 2])[:, None]
    rewards, ended = torch.zeros(7, 1, 3), torch.arange(7)[:, None] == 4
    rewards[0, 0], rewards[4, 0] = torch.tensor([[0.2, -0.1, -0.1], [-0.5, 1, -0.5]])
    values = torch.arange(7.0)[:, None]
    advantages, is_known = self_play_ppo.estimate_advantages(values, seats, rewards, ended)
    assert is_known.flatten().tolist() == [True] * 6 + [False]
    returns = (values + advantages)[is_known]
    assert returns.tolist() == pytest.approx([0.2 - 0.25, 0.5, -0.5, -0.5, 1, 3], abs=1e-6)


def test_imitation_learns_from_the_champion_or_from_a_file(run_example):
    printed = run_example("imitation", "--games 30 --deals 2")
    assert_scored_as_trained(printed, "imitation_odds", "imitation:make_agent")
    records = list(self_play("memory", 20))
    write_records("games.jsonl", records)
    printed = run_example("imitation", "--records games.jsonl --deals 2")
    assert f" on {sum(len(record.moves) for record in records):,} moves" in printed
    losses = [float(line.split()[3]) for line in printed.splitlines() if line.startswith("epoch")]
    assert losses[-1] < losses[0]
