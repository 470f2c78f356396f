import numpy as np
import pytest
import torch

from tests.training.support import NETWORKS, ROLLOUT, learn_one_rollout, network, tiny_learner
from trio_env import INPUTS, TABLES, Game, make_agent
from trio_env.policies.agent import PolicyAgent
from trio_env.policies.kinds import KINDS
from trio_env.policies.networks import MEMORY_SHAPE
from trio_env.registry import CHAMPIONS
from trio_training.networks import Actor, Scorer


def decisions(agent, table, seed=0):
    """Seat 0's views in one game among `memory` bots, as network inputs, and the agent's logits."""
    game, bot, rows = Game(table, seed=seed), make_agent("memory", seed), []
    description = agent.policy.description
    while not game.over:
        view = game.view()
        if view.seat == 0:
            inputs = INPUTS[description.inputs].encode(view)
            rows.append((inputs, agent._for_one(agent.logits, view)))
        game.step(bot.act(view))
    return map(np.array, zip(*rows, strict=True))


def scrambled(kind, *overrides):
    learner = tiny_learner(*network(kind), "tables=all", "network.width=16", *overrides)
    with torch.no_grad():
        for parameter in learner.model.policy.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    return learner


def test_every_kind_has_its_torch_class_and_is_tested_here():
    assert KINDS.keys() == Actor.by_kind.keys() == NETWORKS.keys()


@pytest.mark.parametrize("kind", NETWORKS)
@torch.no_grad()
def test_playing_without_torch_gives_the_torch_models_logits(kind):
    learner = scrambled(kind)
    actor, agent = learner.model.policy.actor, PolicyAgent(learner.export())
    # One agent for both games: its memory must not carry over.
    for table in ("simple-3", "spicy-4-teams"):
        inputs, logits = decisions(agent, TABLES[table])
        inputs = torch.tensor(inputs)
        if NETWORKS[kind] == "table":
            expected = actor.unroll(inputs, torch.zeros(1, *MEMORY_SHAPE), torch.zeros(len(inputs)))
        else:
            expected = actor(inputs)
        np.testing.assert_allclose(logits, expected[0], atol=1e-4)


@pytest.mark.parametrize("name", CHAMPIONS)
@pytest.mark.parametrize("table", TABLES)
@torch.no_grad()
def test_a_champion_equals_its_torch_model(name, table):
    champion = make_agent(name)
    weights = {key: torch.tensor(value) for key, value in champion.policy.weights.items()}
    actor = Scorer(champion.policy.inputs.size, len(weights["context.bias"]))
    actor.load_state_dict(weights)
    inputs, logits = decisions(champion, TABLES[table])
    np.testing.assert_allclose(logits, actor(torch.tensor(inputs))[0], atol=1e-3)


@pytest.mark.parametrize(("kind", "remembers"), [("recurrent", True), ("memoryless", False)])
@torch.no_grad()
def test_only_the_recurrent_network_depends_on_earlier_moves(kind, remembers):
    learner = scrambled(kind)
    inputs, logits = decisions(PolicyAgent(learner.export()), TABLES["simple-3"])
    memories, starts = torch.ones(len(inputs), *MEMORY_SHAPE), torch.ones(len(inputs))
    alone = learner.model.policy.actor.unroll(torch.tensor(inputs), memories, starts)[0]
    np.testing.assert_allclose(logits[0], alone[0], atol=1e-4)
    assert np.allclose(logits, alone, atol=1e-4) != remembers


@pytest.mark.parametrize("kind", NETWORKS)
def test_learning_moves_legally_and_sees_losses(kind):
    learner = scrambled(kind, "shaping.per_trio=0", "ppo.rollout_steps=24")
    before = learner.export().weights
    learn_one_rollout(learner)
    buffer = learner.model.rollout_buffer
    masks, actions = buffer.observations["action_mask"], buffer.actions.astype(int)
    assert np.take_along_axis(masks, actions, 1).sum() == learner.steps == 3 * ROLLOUT
    assert buffer.rewards.min() < 0
    assert all(
        (before[name] != value).any()
        for name, value in learner.export().weights.items()
        if "weight" in name
    )


def test_the_recurrent_policy_trains_on_the_probabilities_that_it_played():
    learner = scrambled("recurrent", "ppo.learning_rate=1e-30", "ppo.rollout_steps=24")
    for _ in range(2):
        learn_one_rollout(learner)
    assert learner.model.logger.name_to_value["train/approx_kl"] < 1e-9


@pytest.mark.parametrize("kind", ["scorer", "mlp"])
@torch.no_grad()
def test_the_state_reaches_the_critic_and_not_the_actor(kind):
    learner = scrambled(kind, "network.critic_sees_state=true")
    policy = learner.model.policy
    seen = policy.obs_to_tensor(learner.env.reset())[0]
    other = seen | {"hidden_cards": seen["hidden_cards"].roll(1, 0)}
    actions = seen["action_mask"].argmax(1)
    (values, chances, _), (other_values, other_chances, _) = (
        policy.evaluate_actions(observation, actions) for observation in (seen, other)
    )
    assert torch.equal(chances, other_chances)
    assert not torch.allclose(values, other_values)


@pytest.mark.parametrize("kind", NETWORKS)
def test_networks_make_their_tensors_on_the_device_of_their_inputs(kind):
    """Here the default device is another than the model's, as it is for a model on a GPU."""
    learner = tiny_learner(*network(kind), "network.critic_sees_state=true")
    policy, games = learner.model.policy, learner.env.num_envs
    seen = policy.obs_to_tensor(learner.env.reset())[0]
    memory = (
        (learner.model._last_lstm_states, torch.ones(games)) if policy.actor.memory_shape else ()
    )
    with torch.device("meta"):
        outputs = policy(seen, *memory)[:3]
    assert {output.device.type for output in outputs} == {"cpu"}
