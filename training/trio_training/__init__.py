"""Training with Stable-Baselines3. torch is imported only once a config has been accepted."""

from trio_training.train import train

__all__ = ["train"]
