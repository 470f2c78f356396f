"""One training run, from its config to its final scores."""

import contextlib
import time
import warnings
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from stable_baselines3.common.logger import configure

from trio_env._util.console import shell_command
from trio_env._util.files import atomic_write
from trio_env._util.signals import deferred_stop, saving_on_exit
from trio_env.arena import Evaluation
from trio_env.policies.agent import PolicyAgent
from trio_training.checkpointer import Checkpointer
from trio_training.checkpoints import CurvePoint, Progress, load_checkpoint
from trio_training.config import Config
from trio_training.curves import plot_curves
from trio_training.exporter import Exporter, check_gives_logits, check_same_code
from trio_training.group import Group
from trio_training.imitation import imitate
from trio_training.init import matching_init
from trio_training.learner import Learner, Schedule
from trio_training.named_agents import NamedAgents
from trio_training.process import keeping_random_state, plain_memory_errors, tuned_for_training
from trio_training.run_folder import RunFolder, write_json
from trio_training.scoring import check_deals, final_scores, validate
from trio_training.tuned_reader import tuned_reader
from trio_training.workers import check_local_workers, send_state, workers_for

Report = Callable[[Progress], object]


class Finished(NamedTuple):
    progress: Progress
    scores: list[Evaluation]  # on deals that neither training nor validation has used
    agent: str  # the spec of the trained policy


def run(
    config: Config,
    out: Path,
    resume: bool,
    report: Report | None = None,
    group: Group | None = None,
    final_seed: int | None = None,
) -> Finished:
    """Train to `config.steps` in the folder `out`; `report` is called after every rollout.

    `group` holds the workers, if torchrun has started them. `final_seed` chooses the deals of the
    final scores, in place of the config's seed.
    """
    folder, exporter = RunFolder(out), Exporter()
    checkpointer = Checkpointer(folder, exporter)
    with tuned_for_training(config), plain_memory_errors():
        if group is None:
            check_local_workers(config)
        learner, progress = _prepare(config, folder, resume, exporter)
        if group is not None:
            send_state(learner, group)  # to refuse a machine before any long work
        with folder.opened(config):
            try:
                if not folder.checkpoint.exists():
                    learner = _pretrained(learner)
                # Whatever `report` draws must not change the run.
                tell = keeping_random_state()(report or (lambda _: None))
                _learn(learner, progress, folder, checkpointer, tell, group)
                seed = config.seed if final_seed is None else final_seed
                return _finish(learner, progress, folder, checkpointer, seed)
            except (KeyboardInterrupt, OSError) as stop:
                command = shell_command(["trio-train", "--resume", "--out", out])
                stop.add_note(f"To go on: {command}")
                raise


def check_run(config: Config, out: Path, resume: bool) -> None:
    """Raise whatever `run` would raise before it trains. Nothing is written."""
    with tuned_for_training(config), plain_memory_errors():
        check_local_workers(config)
        _prepare(config, RunFolder(out), resume, Exporter())


def _prepare(
    config: Config, folder: RunFolder, resume: bool, exporter: Exporter
) -> tuple[Learner, Progress]:
    folder.check_usable(config, resume)
    check_deals(config)
    for reason in config.idle_settings():
        warnings.warn(reason, stacklevel=1)
    if folder.checkpoint.exists():
        learner, progress = load_checkpoint(folder.checkpoint, config)
        folder.check_resumable(config, progress.steps)
    else:
        init = None if config.init is None else matching_init(config.init, config.network)
        if init is not None and init.graph is not None:
            try:
                check_same_code(init)
            except ValueError as error:
                raise ValueError(f"init = {config.init!r}: {error}") from error
        learner, progress = Learner(config, NamedAgents(config), init=init), Progress()
        check_gives_logits(learner.export())
    exporter.try_out(learner.export())
    return learner, progress


def _pretrained(learner: Learner) -> Learner:
    config = learner.config
    if config.tunes_its_reader:
        learner = learner.with_reader(tuned_reader(learner.inputs.reader, config, learner.agents))
    if config.imitate:
        imitate(learner, config.imitate)
    return learner


def _learn(
    learner: Learner,
    progress: Progress,
    folder: RunFolder,
    checkpointer: Checkpointer,
    report: Report,
    group: Group | None,
) -> None:
    config = learner.config

    def is_due(every: int, before: int) -> bool:
        return learner.steps // every > before // every or learner.steps >= config.steps

    report(progress)
    if learner.steps >= config.steps:
        return
    with (
        contextlib.closing(configure(str(folder.tensorboard), ["tensorboard"])) as logger,
        workers_for(learner, group) as learn_one_rollout,
        deferred_stop() as stop,
        saving_on_exit(checkpointer.save),
    ):
        learner.model.set_logger(logger)
        while learner.steps < config.steps and not stop.is_set():
            before, started = learner.steps, time.perf_counter()
            learn_one_rollout(Schedule.at(learner.steps, config))
            seconds = time.perf_counter() - started
            progress.steps, progress.seconds = learner.steps, progress.seconds + seconds
            logger.record("time/steps_per_second", (learner.steps - before) / seconds)
            checkpointer.keep(learner, progress)
            validates = is_due(config.evaluation.every, before)
            if validates or is_due(config.checkpoint_every, before):
                checkpointer.save()
            if validates:
                _validate(learner, progress, folder, checkpointer)
                logger.record("validation/times_fair_share", progress.curve[-1].times_fair_share)
            logger.dump(learner.steps)
            report(progress)
        if stop.is_set():
            raise KeyboardInterrupt


def _validate(
    learner: Learner, progress: Progress, folder: RunFolder, checkpointer: Checkpointer
) -> None:
    config, policy = learner.config, checkpointer.policy
    score = validate(PolicyAgent(policy), config, learner.agents)
    if all(score.times_fair_share > earlier.times_fair_share for earlier in progress.curve):
        atomic_write(folder.best_policy, policy.to_bytes())
    progress.curve.append(
        CurvePoint(steps=learner.steps, seconds=progress.seconds, **score._asdict())
    )
    checkpointer.keep(learner, progress)
    checkpointer.save()
    curves = {"validation": progress.as_curve()}
    plot_curves(folder.curve, curves, f"Against {config.evaluation.against}")


def _finish(
    learner: Learner, progress: Progress, folder: RunFolder, checkpointer: Checkpointer, seed: int
) -> Finished:
    checkpointer.keep(learner, progress)
    checkpointer.save()
    if not progress.curve or progress.curve[-1].steps < learner.steps:  # it was cut short
        _validate(learner, progress, folder, checkpointer)
    agent = PolicyAgent(checkpointer.policy, name=str(folder.policy))
    scores = list(final_scores(agent, learner.config, learner.agents, seed))
    write_json(folder.results, progress.model_dump() | {"scores": list(map(asdict, scores))})
    return Finished(progress, scores, agent.name)
