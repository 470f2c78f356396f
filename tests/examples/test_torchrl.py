import pytest
import torch
from tensordict.nn import ProbabilisticTensorDictSequential, TensorDictModule, TensorDictSequential
from torchrl.data import Categorical, OneHot
from torchrl.envs import ExplorationType, PettingZooWrapper, set_exploration_type
from torchrl.modules import (
    MLP,
    ActorValueOperator,
    EGreedyModule,
    GRUModule,
    LSTMModule,
    MaskedCategorical,
    ProbabilisticActor,
    QValueActor,
    ValueOperator,
    set_recurrent_mode,
)
from torchrl.objectives import ClipPPOLoss, DQNLoss, KLPENPPOLoss

from tests.examples.lessons import (
    Lesson,
    assert_scored_as_trained,
    assert_sound,
    assert_wins_and_losses,
)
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
    printed = run_example("torchrl_ppo", "--steps 1 --deals 2")
    assert_scored_as_trained(printed, "torchrl_odds", "torchrl_ppo:make_agent")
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


SIZE = observation_layout("odds").size


def head(reads="observation", dropout=None, **options):
    torch.manual_seed(0)
    return ProbabilisticActor(
        TensorDictModule(MLP(SIZE, 35, dropout=dropout), in_keys=[reads], out_keys=["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        **options,
    )


def short_games(**options):
    return TrajectoryCollector(6, observation="odds", max_turns=6, seed=0, **options)


def exploring(actor, spec):
    return TensorDictSequential(actor, EGreedyModule(spec, action_mask_key="action_mask"))


def log_probs_by(logits, data):
    return MaskedCategorical(logits, mask=data["action_mask"]).log_prob(data["action"])


@pytest.mark.parametrize(
    "lineup", [{}, {"opponents": "memory"}, {"num_players": 4, "teams": True, "partner": "bayes"}]
)
def test_each_row_holds_what_a_composed_actor_wrote_for_that_move(lineup):
    body = TensorDictModule(torch.neg, in_keys=["observation"], out_keys=["hidden"])
    actor = TensorDictSequential(body, head("hidden", return_log_prob=True))
    data = collect(short_games(**lineup), actor)
    assert data["hidden"].equal(-data["observation"])
    logits = actor(data.select("observation", "action_mask"))["logits"]
    torch.testing.assert_close(data["action_log_prob"], log_probs_by(logits, data))


@pytest.mark.parametrize(
    "actor",
    [head(), head(dropout=0.5), exploring(head(return_log_prob=True), Categorical(35))],
    ids=["not asked for", "dropout", "replaced action"],
)
def test_the_log_prob_is_of_the_played_action_by_the_logits_of_that_moment(actor):
    data = collect(short_games(), actor)
    torch.testing.assert_close(data["action_log_prob"], log_probs_by(data["logits"], data))


def test_a_loss_that_needs_the_old_logits_finds_them():
    actor = head(return_log_prob=True)
    parts = KLPENPPOLoss(actor, ValueOperator(MLP(SIZE, 1)))(collect(short_games(), actor))
    assert parts["kl"].abs().max() < 1e-5


def test_ppo_learns_from_an_actor_and_a_critic_with_a_shared_body():
    body = TensorDictModule(MLP(SIZE, SIZE), in_keys=["observation"], out_keys=["hidden"])
    critic = ValueOperator(MLP(SIZE, 1), in_keys=["hidden"])
    both = ActorValueOperator(body, head("hidden", return_log_prob=True), critic)
    loss = ClipPPOLoss(both.get_policy_operator(), both.get_value_operator())
    for actor in both, both.get_policy_operator():
        assert loss(collect(short_games(), actor))["kl_approx"].abs() < 1e-5


@pytest.mark.filterwarnings("ignore:No target network updater")
@pytest.mark.parametrize("spec", [Categorical(35), OneHot(35)])
def test_dqn_learns_from_truncated_games_with_either_form_of_action(spec):
    actor = QValueActor(MLP(SIZE, 35), spec=spec, action_mask_key="action_mask")
    data = collect(short_games(), exploring(actor, spec))
    assert data["next", "truncated"].any()
    assert DQNLoss(actor, action_space=spec)(data)["loss"] < 10


def test_the_actor_explores_unless_the_caller_says_otherwise():
    def is_greedy(data):
        best = data["logits"].masked_fill(~data["action_mask"], -torch.inf).argmax(1)
        return best.equal(data["action"])

    assert not is_greedy(collect(short_games(), head()))
    with set_exploration_type(ExplorationType.MODE):
        assert is_greedy(collect(short_games(), head()))


@pytest.mark.parametrize("kind", [GRUModule, LSTMModule])
def test_a_recurrent_actor_has_a_memory_for_each_seat_and_trains_on_whole_games(kind):
    memory = kind(SIZE, SIZE, in_key="observation", out_key="hidden")
    actor = ProbabilisticTensorDictSequential(memory, *head("hidden", return_log_prob=True).module)
    data = collect(short_games(), actor)
    assert data["is_init"].equal(data["next", "done"].roll(1)) and data["is_init"].sum() == 18
    network = memory.gru if kind is GRUModule else memory.lstm
    games = data["observation"].tensor_split(data["is_init"].nonzero()[1:, 0])
    torch.testing.assert_close(data["hidden"], torch.cat([network(game)[0] for game in games]))
    with set_recurrent_mode(True):
        parts = ClipPPOLoss(actor, ValueOperator(MLP(SIZE, 1)))(data)
    assert parts["kl_approx"].abs().max() < 1e-5


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
@pytest.mark.parametrize("make", [trio_v0.env, trio_v0.parallel_env])
def test_torchrls_own_wrapper_plays_legal_games_to_their_end(make):
    env = PettingZooWrapper(make(4, teams=True, max_turns=3), use_mask=True, seed=0)
    rollout = env.rollout(40, break_when_any_done=False)
    assert rollout["next", "truncated"].sum() >= 2
