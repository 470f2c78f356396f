"""`as_agent`, `load_agent` and `save_policy` make an SB3 model's own moves, or refuse."""

import copy
import pickle

import gymnasium
import pytest
import torch
from gymnasium import wrappers
from sb3_contrib import ARS, QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import (
    SubprocVecEnv,
    VecEnvWrapper,
    VecExtractDictObs,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

from tests.toolkits.test_saving import views_of_a_seat
from trio_env import INPUTS, make_agent, save_policy
from trio_env.knowledge.reading.reader import READER
from trio_env.toolkits.sb3 import TrioVecEnv, as_agent, load_agent

pytestmark = pytest.mark.filterwarnings("ignore:.*(illegal|forfeit|Monitor)")
ON_POLICY = {"n_steps": 8, "batch_size": 8, "n_epochs": 1}
OFF_POLICY = {"buffer_size": 64, "learning_starts": 8, "batch_size": 8}
VIEWS = views_of_a_seat("simple-3")


def trained(env, algorithm=MaskablePPO, policy=None):
    is_dict = isinstance(env.observation_space, gymnasium.spaces.Dict)
    policy = policy or ("MultiInputPolicy" if is_dict else "MlpPolicy")
    options = OFF_POLICY if algorithm in (DQN, QRDQN) else ON_POLICY
    return algorithm(policy, env, seed=0, device="cpu", **options).learn(16)


def own_moves(model, inputs=INPUTS["odds"]):
    """With the mask where the model takes one; otherwise None for an illegal move."""
    moves, state, normalizer = [], None, model.get_vec_normalize_env()
    for view in VIEWS:
        seen, mask = inputs.encode(view), view.action_mask
        if isinstance(model.observation_space, gymnasium.spaces.Dict):
            seen = {"observation": seen, "action_mask": mask}
        seen = normalizer.normalize_obs(seen) if normalizer else seen
        masks = {"action_masks": mask} if isinstance(model, MaskablePPO) else {}
        move, state = model.predict(seen, state, deterministic=True, **masks)
        moves.append(int(move) if mask[move] else None)
    return moves


def assert_plays(agent, moves):
    assert len(set(moves) - {None}) > 0
    assert [move if move is None else agent.act(view) for view, move in zip(VIEWS, moves)] == moves  # noqa: B905


def every_way(model, tmp_path):
    live = as_agent(model)
    again = pickle.loads(pickle.dumps(copy.deepcopy(pickle.loads(pickle.dumps(live)))))
    return live, again, make_agent(save_policy(model, tmp_path / "a.st"))


def assert_refused(model, tmp_path, cause):
    model.save(tmp_path / "model.zip")
    for call in (as_agent, lambda one: save_policy(one, tmp_path / "a.st")):
        with pytest.raises(ValueError, match=f"{cause}.*save_policy"):
            call(model)


def flat_gymnasium_env():
    env = gymnasium.make("trio_env:Trio-v0", observation="odds")
    space = env.observation_space["observation"]
    return wrappers.TransformObservation(env, lambda seen: seen["observation"], space)


class Passing(VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        return self.venv.step_wait()


class Squaring(Passing):
    def step_wait(self):
        seen, *rest = self.venv.step_wait()
        return seen**2, *rest


@pytest.mark.parametrize(
    ("algorithm", "policy", "extras"),
    [
        (MaskablePPO, None, []),
        (MaskablePPO, None, ["action_mask"]),
        (RecurrentPPO, "MlpLstmPolicy", []),
        (DQN, None, []),
        (QRDQN, None, []),
    ],
)
def test_a_normalized_model_makes_its_own_moves(algorithm, policy, extras, tmp_path):
    env = VecMonitor(VecNormalize(Passing(TrioVecEnv(2, extras=extras)), clip_obs=3))
    model = trained(env, algorithm, policy)
    for module in model.policy.modules():
        if getattr(module, "out_features", 0) % 35 == 0 < getattr(module, "out_features", 0):
            module.bias.data.view(-1, 35)[:, :6] += 0.5  # so that its own moves are legal
    for agent in every_way(model, tmp_path):
        assert_plays(agent, own_moves(model))
    assert make_agent(tmp_path / "a.st").policy.description.tables == ("simple-3",)
    model.save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match=r"VecNormalize.*save_policy"):
        load_agent(tmp_path / "model.zip")
    assert_refused(algorithm.load(tmp_path / "model.zip"), tmp_path, "VecNormalize")


@pytest.mark.parametrize("inputs", INPUTS.values(), ids=INPUTS)
def test_a_saved_model_without_a_normalizer_loads(inputs, tmp_path):
    model = trained(VecNormalize(TrioVecEnv(1, observation=inputs), norm_obs=False))
    model.save(tmp_path / "model.zip")
    assert_plays(load_agent(tmp_path / "model.zip"), own_moves(model, inputs))


def test_a_model_that_has_lost_its_normalizer_is_refused(tmp_path):
    trained(VecNormalize(TrioVecEnv(2))).save(tmp_path / "first.zip")
    for env in (TrioVecEnv(2), VecNormalize(TrioVecEnv(2))):
        assert_refused(MaskablePPO.load(tmp_path / "first.zip", env), tmp_path, "VecNormalize")


def test_the_agent_follows_a_later_set_env_and_a_copy_does_not():
    model = trained(TrioVecEnv(2))
    live, before = as_agent(model), own_moves(model)
    frozen = copy.deepcopy(live)
    model.set_env(VecNormalize(TrioVecEnv(2, opponents=frozen)))
    model.learn(16, reset_num_timesteps=False)
    assert own_moves(model) != before
    assert_plays(live, own_moves(model))
    assert_plays(frozen, before)


def test_a_reader_of_ones_own_goes_everywhere_with_the_model(tmp_path):
    weights = {name: -weight for name, weight in READER.load().weights.items()}
    inputs = INPUTS["scorer-v2"].with_reader(READER.from_weights(weights))
    model = trained(gymnasium.make("trio_env:Trio-v0", observation=inputs))
    model.save(tmp_path / "model.zip")
    elsewhere = gymnasium.make("trio_env:Trio-v0", observation="scorer-v2")
    loaded = (
        load_agent(tmp_path / "model.zip"),
        as_agent(MaskablePPO.load(tmp_path / "model.zip", elsewhere)),
    )
    assert own_moves(model, inputs) != own_moves(model, INPUTS["scorer-v2"])
    for agent in (*every_way(model, tmp_path), *loaded):
        assert_plays(agent, own_moves(model, inputs))


@pytest.mark.parametrize(
    "make",
    [
        flat_gymnasium_env,
        lambda: VecExtractDictObs(TrioVecEnv(2, extras="action_mask"), "observation"),
    ],
)
def test_a_wrapper_that_only_takes_the_observation_out_is_followed(make, tmp_path):
    model = trained(make())
    for agent in every_way(model, tmp_path):
        assert_plays(agent, own_moves(model))


def halved(env):
    return wrappers.TransformObservation(env, lambda seen: seen / 2, env.observation_space)


@pytest.mark.parametrize(
    ("make", "cause", "shows_in_a_file"),
    [
        (lambda: wrappers.NormalizeObservation(flat_gymnasium_env()), "NormalizeObservation", True),
        (lambda: halved(flat_gymnasium_env()), "TransformObservation", True),
        (lambda: VecFrameStack(TrioVecEnv(2), 2), "stacked frames", True),
        (lambda: wrappers.FrameStackObservation(flat_gymnasium_env(), 2), "stacked frames", True),
        (lambda: TrioVecEnv(2, extras="hidden_cards"), "hidden_cards", True),
        (lambda: Squaring(TrioVecEnv(2)), "Squaring", False),
        (
            lambda: wrappers.TransformAction(flat_gymnasium_env(), lambda one: 34 - one, None),
            "TransformAction",
            False,
        ),
    ],
)
def test_a_wrapper_that_changes_what_passes_is_refused(make, cause, shows_in_a_file, tmp_path):
    assert_refused(trained(make(), PPO), tmp_path, cause)
    if shows_in_a_file:
        with pytest.raises(ValueError, match="save_policy"):
            load_agent(tmp_path / "model.zip")


@pytest.mark.slow
def test_wrappers_in_other_processes_need_the_users_word(tmp_path):
    env = SubprocVecEnv([flat_gymnasium_env])
    model = trained(env)
    assert_refused(model, tmp_path, "TransformObservation in a SubprocVecEnv")
    assert_plays(as_agent(model, observation="odds"), own_moves(model))
    env.close()


def test_an_algorithm_that_chooses_in_its_own_way_is_refused(tmp_path):
    class Contrary(PPO):
        def predict(self, *arguments, **keywords):
            actions, state = super().predict(*arguments, **keywords)
            return 34 - actions, state

    for model in (ARS("MlpPolicy", TrioVecEnv(1)), trained(TrioVecEnv(2), Contrary)):
        assert_refused(model, tmp_path, "algorithm")
    with pytest.raises(ValueError, match="whole model"):
        as_agent(model.policy)


@pytest.mark.slow
def test_a_compiled_model_makes_its_own_moves(tmp_path):
    model = trained(TrioVecEnv(2))
    model.policy.mlp_extractor = torch.compile(model.policy.mlp_extractor, backend="eager")
    model.policy = torch.compile(model.policy, backend="eager")
    model.save(tmp_path / "model.zip")
    for agent in (*every_way(model, tmp_path), load_agent(tmp_path / "model.zip")):
        assert_plays(agent, own_moves(model))
