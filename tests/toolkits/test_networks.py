import numpy as np
import pytest
import torch

from trio_env import INPUTS, Game, make_agent, observe, save_policy
from trio_env.toolkits.agent import NetworkAgent
from trio_env.toolkits.networks import Actor, Critic, load_agent


def test_the_weights_of_an_actor_play_by_a_spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    actor, view = Actor(), Game(seed=0).view()
    torch.nn.init.ones_(actor.score.weight)
    torch.save(actor.state_dict(), "actor.pt")
    agent = make_agent("trio_env.toolkits.networks:load_agent@path=actor.pt")
    weights = np.exp(actor.logits(observe(view)["observation"])) * view.action_mask
    np.testing.assert_allclose(agent.probabilities(view), weights / weights.sum(), rtol=1e-4)


def test_a_saved_actor_keeps_its_probabilities(tmp_path):
    actor, view = Actor(), Game(seed=0).view()
    torch.nn.init.ones_(actor.score.weight)
    saved = make_agent(save_policy(actor, tmp_path / "actor.safetensors", "recall"))
    expected = NetworkAgent(actor.logits).probabilities(view)
    np.testing.assert_allclose(saved.probabilities(view), expected, atol=1e-5)


def test_the_weights_of_another_network_are_refused(tmp_path):
    torch.save(Critic().state_dict(), tmp_path / "critic.pt")
    with pytest.raises(ValueError, match=r"critic\.pt does not hold the weights of an Actor"):
        load_agent(tmp_path / "critic.pt")


@pytest.mark.parametrize("network", [Actor, Critic])
@pytest.mark.parametrize("name", INPUTS)
@pytest.mark.parametrize("frames", [1, 2, 8])
def test_the_networks_take_one_frame_of_their_two_levels_alone(network, name, frames):
    rows = torch.zeros(3, frames * INPUTS[name].size)
    if frames == 1 and name in ("recall", "belief"):
        assert len(network()(rows)) == 3
    else:
        with pytest.raises(ValueError, match="one frame of the levels recall"):
            network()(rows)
