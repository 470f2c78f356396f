"""Version 0 of the PettingZoo environment."""

from trio_env.envs import aec
from trio_env.envs.aec import TrioEnv
from trio_env.envs.parallel import ParallelTrioEnv

__doc__ = aec.__doc__  # the game's page

# The checks are built in, so there is no wrapped and unwrapped form.
env = raw_env = TrioEnv
parallel_env = ParallelTrioEnv

__all__ = ["env", "parallel_env", "raw_env"]
