from pathlib import Path

from trio_training.config import load_config
from trio_training.learner import Schedule

SAMPLES = Path(__file__).parents[1] / "samples" / "training-v1"
ROLLOUT = 128
TINY = [
    f"steps={4 * ROLLOUT}",
    "threads=1",
    f"checkpoint_every={ROLLOUT}",
    "opponents=memory",
    "network.width=8",
    "ppo={games=16, rollout_steps=8, batch_size=64, epochs=1}",
    "evaluation={every=256, deals=4, against='memory', final_against=['memory'], final_deals=4}",
]
TINY_FLAGS = [flag for override in TINY for flag in ("--set", override)]
LEAGUE = [
    "opponents={memory=1, self=1, snapshots=1}",
    f"league={{snapshot_every={ROLLOUT}, pool_size=2}}",
]
NETWORKS = {"scorer": "belief", "mlp": "recall", "recurrent": "table", "memoryless": "table"}


def tiny(*overrides):
    return load_config("smoke", [*TINY, *overrides])


def learn_one_rollout(learner):
    learner.learn_one_rollout(Schedule.at(learner.steps, learner.config))


def network(kind):
    return f"network.kind={kind}", f"network.observation={NETWORKS[kind]}"
