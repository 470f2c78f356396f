import gymnasium
import torch
from sb3_contrib import MaskablePPO

from tests.examples.lessons import Lesson, assert_scored_as_trained, assert_sound
from trio_env.arena import evaluate
from trio_env.toolkits.sb3 import ScorerPolicy, as_agent


def as_rows(observations):
    if isinstance(observations, dict):
        return {name: as_rows(values) for name, values in observations.items()}
    return torch.tensor(observations).flatten(0, 1)


@torch.no_grad()
def lesson_of(model):
    buffer = model.rollout_buffer
    seen = as_rows(buffer.observations)
    masks = buffer.action_masks.reshape(-1, 35).copy()
    drawn = model.policy.get_distribution(seen, masks).distribution
    return Lesson(masks, buffer.actions.flatten(), buffer.rewards.flatten(), drawn.probs)


def test_the_example_learns_from_legal_moves_wins_and_losses(run_example, spy):
    lessons = spy(MaskablePPO, "train", lesson_of)
    models = spy(MaskablePPO, "learn", lambda model, _: model)
    printed = run_example("sb3_ppo", "--steps 1 --deals 2")
    assert_scored_as_trained(printed, "sb3_ppo", as_agent(models[0]))
    assert evaluate("sb3_ppo:make_agent", "memory", deals=2).games == 6
    assert assert_sound(lessons).min() <= -0.5


def test_the_scorer_policy_learns_from_legal_moves_and_their_rewards(spy):
    lessons = spy(MaskablePPO, "train", lesson_of)
    env = gymnasium.make("Trio-v0", opponents="random", trio_reward=0.3)
    MaskablePPO(ScorerPolicy, env, n_steps=1024, batch_size=1024, n_epochs=1, seed=0).learn(1024)
    assert_sound(lessons)


def test_the_stock_policy_trains_on_a_team_table():
    env = gymnasium.make("Trio-v0", num_players=4, teams=True, illegal_action="raise")
    model = MaskablePPO("MultiInputPolicy", env, n_steps=128, n_epochs=1, seed=0).learn(128)
    assert (model.rollout_buffer.actions >= 22).any()
    assert (model.rollout_buffer.rewards == -1).any()
