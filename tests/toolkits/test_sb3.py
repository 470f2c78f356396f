import gymnasium
import torch
from sb3_contrib import MaskablePPO

from tests.toolkits.lessons import Lesson, assert_evaluated, assert_sound


@torch.no_grad()
def lesson_of(model):
    buffer = model.rollout_buffer
    seen = {
        name: torch.tensor(values).flatten(0, 1) for name, values in buffer.observations.items()
    }
    drawn = model.policy.get_distribution(seen, buffer.action_masks.reshape(-1, 35)).distribution
    return Lesson(
        seen["action_mask"], buffer.actions.flatten(), buffer.rewards.flatten(), drawn.probs
    )


def test_the_example_learns_from_legal_moves_wins_and_losses(run_example, spy):
    lessons = spy(MaskablePPO, "train", lesson_of)
    assert_evaluated(run_example("sb3_ppo", "--steps 8000 --deals 2"), "sb3_ppo")
    assert_sound(lessons)


def test_the_stock_policy_trains_on_a_team_table():
    env = gymnasium.make("Trio-v0", num_players=4, teams=True, illegal_action="raise")
    model = MaskablePPO("MultiInputPolicy", env, n_steps=128, n_epochs=1, seed=0).learn(128)
    assert (model.rollout_buffer.actions >= 22).any()
    assert (model.rollout_buffer.rewards == -1).any()
