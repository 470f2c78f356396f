"""Version 0 of the PettingZoo environment."""

from trio_env.envs.aec import TrioEnv
from trio_env.envs.parallel import ParallelTrioEnv

# The checks are built in, so there is no wrapped and unwrapped form.
env = raw_env = TrioEnv
parallel_env = ParallelTrioEnv

__all__ = ["env", "parallel_env", "raw_env"]
