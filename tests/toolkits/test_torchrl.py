import pytest
import torch
from torchrl.envs import PettingZooWrapper
from torchrl.objectives import ClipPPOLoss

from tests.toolkits.lessons import (
    Lesson,
    assert_evaluated,
    assert_sound,
    assert_two_losses_for_each_win,
)
from trio_env import trio_v0


@torch.no_grad()
def lesson_of(loss, data):
    drawn = loss.actor_network.get_dist(data.copy())
    ended = data["next", "terminated"]
    torch.testing.assert_close(data["value_target"][ended], data["next", "reward"][ended])
    return Lesson(data["action_mask"], data["action"], data["next", "reward"], drawn.probs)


def test_the_example_learns_from_legal_moves_wins_and_losses(run_example, spy):
    lessons = spy(ClipPPOLoss, "forward", lesson_of)
    assert_evaluated(run_example("torchrl_ppo", "--steps 1 --deals 2"), "torchrl_ppo")
    assert_two_losses_for_each_win(assert_sound(lessons))


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
@pytest.mark.parametrize("make", [trio_v0.env, trio_v0.parallel_env])
def test_torchrls_own_wrapper_plays_legal_games_to_their_end(make):
    env = PettingZooWrapper(make(4, teams=True, max_turns=3), use_mask=True, seed=0)
    rollout = env.rollout(40, break_when_any_done=False)
    assert rollout["next", "truncated"].sum() >= 2
