"""Version 0 of the PettingZoo environment."""

from trio_env.envs.aec import TrioEnv

# The checks are built in, so there is no wrapped and unwrapped form.
env = raw_env = TrioEnv

__all__ = ["env", "raw_env"]
