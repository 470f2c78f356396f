"""Works out what an SB3 model saw in training, and refuses one that would play as another."""

from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy

from trio_env.engine.actions import NUM_ACTIONS
from trio_env.envs.spaces import action_space, box_of, inputs_noted_in
from trio_env.observation.inputs import INPUTS, InputSet, Observation, input_set
from trio_env.policies.torch_network import TorchNetwork, evaluating
from trio_env.toolkits.sb3.module import ModelModule
from trio_env.toolkits.sb3.wrappers import Unchecked, normalizers_of, wrappers_that_change

_AS_A_MODULE = (
    "Write a torch module that goes from one of INPUTS to the 35 logits, with memory_shape if it "
    "needs earlier moves, and give that to save_policy"
)
_WITH_ITS_NORMALIZER = (
    "Load the model on VecNormalize.load(path, env), or call save_policy(model, path) right after "
    "training: that file holds the normaliser too"
)
_TRIAL_ROWS, _TRIAL_STEPS = 16, 3


class TrainedModel(NamedTuple):
    module: ModelModule
    inputs: InputSet
    tables: tuple[str, ...]  # none if they are not known

    @classmethod
    def of(cls, model: Any, observation: Observation | None = None) -> Self:
        """`model` has SB3's attributes `policy`, `env`, `_last_obs` and `_last_original_obs`.

        `observation` is the user's word on what it reads, where that cannot be checked.
        """
        policy, env = _policy_of(model), model.env
        inputs = _inputs_of(model, policy.observation_space, observation)
        is_trios = env is not None and env.has_attr("inputs")
        if is_trios:
            _check_wrappers(env, inputs, is_vouched_for=observation is not None)
        elif observation is None and _observation_part(policy.observation_space) != box_of(inputs):
            _refuse("its observations came through a wrapper, such as a normaliser", _AS_A_MODULE)
        module = ModelModule(policy, normalizers_of(env))
        _check_normalizers(model, module.normalizers, inputs)
        _check_own_moves(model, module, inputs)
        tables = [name for some in env.get_attr("tables") for name in some] if is_trios else []
        return cls(module, inputs, tuple(dict.fromkeys(tables)))


def _refuse(cause: str, remedy: str) -> NoReturn:
    raise ValueError(f"this model would not make its own moves: {cause}. {remedy}")


def _policy_of(model: Any) -> Any:
    name = type(model).__name__
    if isinstance(getattr(model, "_orig_mod", model), BasePolicy):
        _refuse(f"a {name} lacks its normaliser", "Give as_agent or save_policy the whole model")
    policy = getattr(model, "policy", None)
    policy = getattr(policy, "_orig_mod", policy)  # of `torch.compile`
    if not isinstance(policy, BasePolicy) or policy.action_space != action_space():
        raise ValueError(
            f"expected an SB3 model that was made for Trio's 35 actions, not this {name}. "
            "For a torch module, use save_policy"
        )
    return policy


def _observation_part(seen: Any) -> Any:
    return seen.get("observation") if isinstance(seen, dict | spaces.Dict) else seen


def _inputs_of(model: Any, space: Any, observation: Observation | None) -> InputSet:
    if others := sorted({*getattr(space, "spaces", ())} - {"observation", "action_mask"}):
        _refuse(f"it reads {', '.join(others)}, which no agent is shown", _AS_A_MODULE)
    box, env = _observation_part(space), model.env
    own = env.get_attr("inputs", [0])[0] if env is not None and env.has_attr("inputs") else None
    # Until a model has played in its environment, it knows only the reader of its training.
    known = [inputs_noted_in(box), own][:: 1 if model._last_obs is None else -1]
    candidates = [input_set(observation)] if observation else [*filter(None, known)]
    for inputs in candidates or INPUTS.values():
        if getattr(box, "shape", None) == (inputs.size,):
            named_alike = (one for one in known if one and one.name == observation)
            return next(named_alike, inputs)
    sizes = ", ".join(f"{one.name} has {one.size}" for one in candidates[:1] or INPUTS.values())
    shape = getattr(box, "shape", None)
    _refuse(
        f"it reads observations of shape {shape}, as stacked frames or another wrapper may give, "
        f"but {sizes} values",
        _AS_A_MODULE,
    )


def _check_wrappers(env: Any, inputs: InputSet, is_vouched_for: bool) -> None:
    try:
        if names := wrappers_that_change(env, inputs):
            cause = f"the wrapper {' or '.join(names)} changes its observations or actions"
            _refuse(cause, f"Of such wrappers only VecNormalize is followed. {_AS_A_MODULE}")
    except Unchecked as error:
        if not is_vouched_for:
            _refuse(
                f"the wrapper {error}",
                "If it changes no observation and no action, say so by giving as_agent or "
                f"save_policy observation={inputs.name!r}",
            )


def _check_normalizers(model: Any, normalizers: list[Any], inputs: InputSet) -> None:
    scaling = [one for one in normalizers if one.norm_obs]
    for normalizer in scaling if model.num_timesteps else ():
        by_key = normalizer.obs_rms
        statistics = by_key.values() if isinstance(by_key, dict) else [by_key]
        if any(one.count < 1 and not one.mean.any() for one in statistics):
            _refuse("its VecNormalize is new, and has seen no observation", _WITH_ITS_NORMALIZER)
    if scaling:
        return
    if (last := _observation_part(model._last_obs)) is not None:
        # Every set of inputs has a 1 in each row, and nearly every scaling moves it.
        box, last = box_of(inputs), np.asarray(last)
        was_scaled = not ((last == 1).any() and ((box.low <= last) & (last <= box.high)).all())
    else:  # only a VecNormalize leaves this behind, but for algorithms with a replay buffer
        has_replay_buffer = hasattr(model, "buffer_size")
        was_scaled = model._last_original_obs is not None and not has_replay_buffer
        was_scaled = was_scaled and not normalizers
    if was_scaled:
        cause = "it was trained under a VecNormalize or another wrapper, which it no longer has"
        _refuse(cause, _WITH_ITS_NORMALIZER)


def _check_own_moves(model: Any, module: ModelModule, inputs: InputSet) -> None:
    """The module must choose what the model's `predict` chooses."""
    network, rng = TorchNetwork(module), np.random.default_rng(0)
    masks = np.ones((_TRIAL_ROWS, NUM_ACTIONS), np.int8)
    memory, state = network.blank_memory(_TRIAL_ROWS), None
    cause = f"the algorithm of its {type(module.policy).__name__} is not one that we can read"
    for _ in range(_TRIAL_STEPS):
        rows = rng.random((_TRIAL_ROWS, inputs.size), np.float32)
        try:
            logits, memory = network.step(rows, masks, memory)
            with evaluating(module):
                own, state = _predict(model, module, rows, masks, state)
            chosen = logits[np.arange(_TRIAL_ROWS), own]
        except Exception as error:
            _refuse(f"{cause} ({type(error).__name__}: {error})", _AS_A_MODULE)
        if not np.allclose(chosen, logits.max(1), rtol=1e-5, atol=1e-5):
            _refuse(cause, _AS_A_MODULE)


def _predict(model: Any, module: ModelModule, rows: Any, masks: Any, state: Any) -> Any:
    seen, space = rows, module.policy.observation_space
    if isinstance(space, spaces.Dict):
        seen = {key: {"observation": rows, "action_mask": masks}[key] for key in space}
    for normalizer in module.normalizers:
        is_flat = isinstance(vars(normalizer).get("obs_rms"), dict) and not isinstance(seen, dict)
        if is_flat:  # a wrapper further out takes the observation out of the dict
            seen = normalizer.normalize_obs({"observation": seen, "action_mask": masks})[
                "observation"
            ]
        else:
            seen = normalizer.normalize_obs(seen)
    return getattr(model, "predict", module.policy.predict)(seen, state, deterministic=True)
