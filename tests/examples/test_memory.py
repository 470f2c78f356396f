"""The examples of the page on memory."""

import numpy as np
import pytest
import torch

from trio_env import INPUTS, BatchEnv, Settings, TrajectoryCollector, make_agent

TABLE = "simple-3-top5-hand3-win2"


def test_the_sequence_models_end_as_policy_files_that_are_scored(run_example):
    printed = run_example("sequence_models", f"--table {TABLE} --steps 600 --deals 2")
    for model in ("gru", "transformer"):
        path = f"{model}-{TABLE}-0.safetensors"
        assert make_agent(path).policy.description.observation == "events-v1"
        assert printed.count(f"{path} wins") == 2 and f"{path} finds" in printed


@pytest.mark.parametrize("model", ["gru", "transformer", "recall"])
def test_a_model_plays_as_it_is_trained(model, run_example):
    """One pass over a whole game must give each move what it gets alone, and no later token."""
    from sequence_models import MODELS, lessons

    table = Settings.from_name(TABLE)
    policy = MODELS[model][0](table)
    rows, masks, actions, seats = next(lessons("memory", policy.observation, table, 0))
    policy.context = 100
    assert masks[torch.arange(len(masks)), actions].all() and len(seats.unique()) < len(seats) / 2
    torch.testing.assert_close(policy.for_training(rows, seats), policy(rows), atol=1e-4, rtol=0)


def test_of_a_long_game_the_hand_and_the_latest_events_are_read(run_example):
    from sequence_models import MODELS

    policy, read = MODELS["gru"][0](Settings.from_name(TABLE)), []
    env = BatchEnv(1, table=TABLE, observation="events-v1")
    step = env.reset(seed=0)
    for move in range(50):
        step = env.step([np.flatnonzero(step.action_mask[0])[-1 - move % 2]])
    policy.read = lambda tokens, real=policy.read: read.append(tokens) or real(tokens)
    policy(torch.from_numpy(step.observation))
    tokens = INPUTS["events-v1"].split(step.observation[0])["tokens"].tolist()
    assert read[0][0].tolist() == tokens[:3] + tokens[23:53]


@pytest.mark.parametrize(("flag", "name"), [("", "gru"), ("--memoryless", "memoryless")])
def test_rl_ends_as_a_policy_file_that_is_scored(flag, name, run_example):
    printed = run_example("recurrent_rl", f"--steps 1 --deals 2 {flag}")
    assert f"rl-{name}-0.safetensors wins" in printed


def test_rl_judges_each_move_with_its_own_games_memory(run_example):
    from recurrent_rl import GAMES, WIDTH, Network, play

    network = Network(remembers=True)
    collector = TrajectoryCollector(
        GAMES, observation="table", table=TABLE, opponents="memory", seed=0
    )
    trajectories, _, values = play(collector, network, np.random.default_rng(0))
    expected = []
    for trajectory in trajectories[:3]:
        memory = torch.zeros(1, WIDTH)
        for row in torch.from_numpy(trajectory.observations[:-1]):
            _, value, memory = network(row[None], memory)
            expected.append(value)
    torch.testing.assert_close(values[: len(expected)], torch.cat(expected))
