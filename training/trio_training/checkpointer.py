"""A copy of the last whole rollout's result, so that a run can be saved at any moment."""

import threading

from trio_env._util.files import atomic_write
from trio_env.policies.file import Policy
from trio_training.checkpoints import Checkpoint, Progress
from trio_training.learner import Learner
from trio_training.run_folder import RunFolder


class Checkpointer:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._latest: tuple[Checkpoint, Policy] | None = None
        self._saved: object = None
        self._lock = threading.RLock()  # Windows reports a closing console in another thread
        self._is_saving = False  # a signal's handler may call `save` in the middle of `save`

    def keep(self, learner: Learner, progress: Progress) -> None:
        self._latest = Checkpoint.of(learner, progress), learner.export()

    def save(self) -> None:
        with self._lock:
            if (latest := self._latest) is None or latest is self._saved or self._is_saving:
                return
            try:
                self._is_saving = True
                checkpoint, policy = latest
                checkpoint.save(self._folder.checkpoint)  # first, so that no policy is ahead of it
                atomic_write(self._folder.policy, policy.to_bytes())
                self._saved = latest
            finally:
                self._is_saving = False
