"""What the wrappers between a game and a model do to its observations and actions."""

import copy
import re
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnvWrapper, VecNormalize

from trio_env.envs.single_seat import SingleSeatEnv
from trio_env.observation.inputs import InputSet
from trio_env.toolkits.sb3.vec_env import TrioVecEnv

# These change neither. Some write files, so they are not tried out.
_HARMLESS = {
    *("ActionMasker", "Monitor", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit"),
    *("ClipReward", "NormalizeReward", "TransformReward", "RecordEpisodeStatistics"),
    *("HumanRendering", "RecordVideo", "RenderCollection"),
    *("VecCheckNan", "VecMonitor", "VecNormalize", "VecVideoRecorder"),
}
_LIBRARIES = ("gymnasium.", "stable_baselines3.", "sb3_contrib.")
_STEPS = 12  # for which a wrapper is tried


class Unchecked(ValueError):
    """A wrapper could not be tried out."""


def normalizers_of(env: Any) -> list[VecNormalize]:
    """From the innermost to the outermost."""
    return [one for one in _layers(env)[1:] if isinstance(one, VecNormalize)]


def wrappers_that_change(env: Any, inputs: InputSet) -> list[str]:
    """The names of the wrappers between the games and the model, if they change what passes.

    Copies of them are tried on a new game. A `VecNormalize` is left out.
    """
    base, *wrappers = _layers(env)
    if isinstance(base, DummyVecEnv):
        for one in base.envs:
            inner = _unknown(_layers(one)[1:])
            if inner and _changes(
                inner, SingleSeatEnv(observation=inputs, illegal_action="forfeit")
            ):
                return _names(inner)
    elif not isinstance(base, TrioVecEnv):  # its environments are in other processes
        names = {name for one in base.env_method("__str__") for name in re.findall(r"<(\w+)", one)}
        if unknown := sorted(names - _HARMLESS - {SingleSeatEnv.__name__, "trio_env", "Trio"}):
            raise Unchecked(f"{', '.join(unknown)} in a {type(base).__name__} cannot be checked")
    if not (wrappers := _unknown(wrappers)):
        return []
    extras = [key for key in getattr(base.observation_space, "spaces", ()) if key != "observation"]
    games = TrioVecEnv(base.num_envs, observation=inputs, extras=extras, seed=0)
    return _names(wrappers) if _changes(wrappers, games) else []


def _inner(env: Any) -> Any:
    if isinstance(env, VecEnvWrapper):
        return env.venv
    return env.env if isinstance(env, gymnasium.Wrapper) else None


def _layers(env: Any) -> list[Any]:
    return [] if env is None else [*_layers(_inner(env)), env]


def _unknown(wrappers: list[Any]) -> list[Any]:
    def is_harmless(kind: type) -> bool:
        return kind.__name__ in _HARMLESS and kind.__module__.startswith(_LIBRARIES)

    return [one for one in wrappers if not is_harmless(type(one))]


def _names(wrappers: list[Any]) -> list[str]:
    return [type(one).__name__ for one in wrappers]


def _changes(wrappers: list[Any], games: Any) -> bool:
    is_vector = isinstance(games, TrioVecEnv)
    calls = _noting(games, "reset", *(("step_async", "step_wait") if is_vector else ("step",)))
    try:
        env = games
        for wrapper in wrappers:
            env = _copy_around(wrapper, env)
        result = env.reset() if is_vector else env.reset(seed=0)
        for _ in range(_STEPS):
            if not _is_part_of(_observation(result), _observation(calls[-1][1])):
                return True
            actions = np.argmax(games.action_masks(), -1)
            calls.clear()
            result = env.step(actions)
            played = [arguments[0] for arguments, _ in calls if arguments]
            if len(played) != 1 or not np.array_equal(played[0], actions):
                return True
            if not is_vector and (result[2] or result[3]):
                result = env.reset()
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise Unchecked(f"{', '.join(_names(wrappers))} cannot be checked ({cause})") from error
    return False


def _copy_around(wrapper: Any, env: Any) -> Any:
    """`copy.deepcopy` itself fails on SB3's wrappers, which keep their class's members."""
    copied, members = object.__new__(type(wrapper)), vars(wrapper).get("class_attributes")
    known = {id(wrapper): copied, id(_inner(wrapper)): env, id(members): members}
    vars(copied).update(copy.deepcopy(vars(wrapper), known))
    return copied


def _noting(env: Any, *methods: str) -> list[tuple[tuple[Any, ...], Any]]:
    """A list that gets the arguments and a copy of the result of each call of these methods."""
    calls = []

    def noting(method: Any) -> Any:
        def call(*arguments: Any, **keywords: Any) -> Any:
            result = method(*arguments, **keywords)
            calls.append((arguments, copy.deepcopy(_observation(result))))
            return result

        return call

    vars(env).update({name: noting(getattr(env, name)) for name in methods})
    return calls


def _observation(result: Any) -> Any:
    return result[0] if isinstance(result, tuple) else result


def _is_part_of(shown: Any, given: Any) -> bool:
    shown, given = (
        one if isinstance(one, dict) else {"observation": one} for one in (shown, given)
    )
    return all(key in given and np.array_equal(shown[key], given[key]) for key in shown)
