"""A copy of the last whole rollout's result, so that a run can be saved at any moment."""

import threading

from trio_env._native.structs import Array
from trio_env._util.files import atomic_write
from trio_env.policies.file import Policy
from trio_training.checkpoints import Checkpoint, Progress
from trio_training.exporter import Exporter, answers_of
from trio_training.learner import Learner
from trio_training.run_folder import RunFolder


class Checkpointer:
    policy: Policy  # as it was last saved

    def __init__(self, folder: RunFolder, exporter: Exporter) -> None:
        self._folder, self._exporter = folder, exporter
        self._latest: tuple[Checkpoint, Policy, Array | None] | None = None
        self._saved: object = None
        self._lock = threading.RLock()  # Windows reports a closing console in another thread
        self._is_saving = False  # a signal's handler may call `save` in the middle of `save`

    def keep(self, learner: Learner, progress: Progress) -> None:
        answers = answers_of(learner)
        self._latest = Checkpoint.of(learner, progress, answers), learner.export(), answers

    def save(self) -> None:
        with self._lock:
            if (latest := self._latest) is None or latest is self._saved or self._is_saving:
                return
            try:
                self._is_saving = True
                checkpoint, policy, answers = latest
                checkpoint.save(self._folder.checkpoint)  # first, so that no policy is ahead of it
                self.policy = self._exporter.finished(policy, answers)
                atomic_write(self._folder.policy, self.policy.to_bytes())
                self._saved = latest
            finally:
                self._is_saving = False
