"""Version 0 of the PettingZoo environment."""

from trio_env.envs import aec
from trio_env.envs.aec import TrioEnv as env
from trio_env.envs.aec import TrioEnv as raw_env  # the checks are built in, so it has no wrappers
from trio_env.envs.parallel import ParallelTrioEnv as parallel_env

__doc__ = aec.__doc__  # the game's page

__all__ = ["env", "parallel_env", "raw_env"]
