import pytest
import torch
from torchrl.data import Categorical
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MLP, QValueActor
from torchrl.objectives import ClipPPOLoss

from tests.examples.lessons import Lesson, assert_evaluated, assert_sound, assert_wins_and_losses
from trio_env import TrajectoryCollector, observation_layout, trio_v0
from trio_env.toolkits.torchrl import collect


@torch.no_grad()
def lesson_of(loss, data):
    drawn = loss.actor_network.get_dist(data.copy())
    ended = data["next", "terminated"]
    torch.testing.assert_close(data["value_target"][ended], data["next", "reward"][ended])
    return Lesson(data["action_mask"], data["action"], data["next", "reward"], drawn.probs)


def test_the_example_learns_from_legal_moves_wins_and_losses(run_example, spy):
    lessons = spy(ClipPPOLoss, "forward", lesson_of)
    assert_evaluated(run_example("torchrl_ppo", "--steps 1 --deals 2"))
    assert assert_sound(lessons).min() <= -0.5


def q_actor():
    torch.manual_seed(0)
    network = MLP(observation_layout("odds").size, 35, depth=0)
    with torch.no_grad():  # it goes by the chance of a trio, so that games end
        network[0].weight[:22, observation_layout("odds")["trio_share"]] += 9 * torch.eye(22)
    return QValueActor(
        network, in_keys=["observation"], spec=Categorical(35), action_mask_key="action_mask"
    )


def test_self_play_gives_every_seat_its_trio_rewards_and_its_true_payoff():
    collector = TrajectoryCollector(8, observation="odds", trio_reward=0.25, max_turns=200, seed=0)
    after = collect(collector, q_actor())["next"]
    assert_wins_and_losses(after["payoff"])
    assert after["done"].sum() == 24 and not after["payoff"][~after["done"]].any()
    for_trios = after["reward"] - after["payoff"]
    assert for_trios.sum() == 0 < for_trios.max()


def test_opponents_and_a_partner_leave_one_seat_to_the_actor():
    collector = TrajectoryCollector(
        5, 4, teams=True, observation="odds", opponents="memory", partner="bayes", seed=0
    )
    after = collect(collector, q_actor())["next"]
    assert after["done"].sum() == 5 and after["payoff"].equal(after["reward"])
    with pytest.raises(TypeError, match="TrajectoryCollector"):
        collect(trio_v0.env(), q_actor())


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
@pytest.mark.parametrize("make", [trio_v0.env, trio_v0.parallel_env])
def test_torchrls_own_wrapper_plays_legal_games_to_their_end(make):
    env = PettingZooWrapper(make(4, teams=True, max_turns=3), use_mask=True, seed=0)
    rollout = env.rollout(40, break_when_any_done=False)
    assert rollout["next", "truncated"].sum() >= 2
