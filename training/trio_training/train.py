"""One training run, from its config to its final scores."""

import math
import shlex
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from stable_baselines3.common.logger import configure

from trio_env.agents.base import BatchAgent
from trio_env.arena import Evaluation, evaluate
from trio_env.engine.settings import TABLES
from trio_env.engine.streams import Purpose
from trio_env.files import write_whole
from trio_env.policies.agent import PolicyAgent
from trio_env.registry import make_agent
from trio_training.checkpoints import CurvePoint, Progress, load_checkpoint, save_checkpoint
from trio_training.config import Config
from trio_training.curves import Curve, plot_curves
from trio_training.learner import Learner, Schedule
from trio_training.process import deferred_interrupt, tuned_for_training
from trio_training.run_folder import RunFolder
from trio_training.workers import workers_for


class Finished(NamedTuple):
    progress: Progress
    scores: list[Evaluation]  # on deals that neither training nor validation has used


def train(
    config: Config,
    out: Path,
    resume: bool = False,
    report: Callable[[Progress], None] = lambda progress: None,
) -> Finished:
    """Train to `config.steps` in the folder `out`; `report` is called after every rollout."""
    folder = RunFolder(out)
    folder.check_usable(config, resume)
    _check_evaluation_opponents(config)
    with tuned_for_training(config):
        if folder.checkpoint.exists():
            learner, progress = load_checkpoint(folder.checkpoint, config)
        else:
            learner, progress = Learner(config), Progress()
        with folder.opened(config):
            try:
                _learn(learner, progress, folder, report)
                return _finish(learner, progress, folder)
            except (KeyboardInterrupt, OSError) as stop:
                stop.add_note(f"To go on: trio-train --resume --out {shlex.quote(str(out))}")
                raise


def _check_evaluation_opponents(config: Config) -> None:
    for spec in (config.evaluation.against, *config.evaluation.final_against):
        if isinstance(agent := make_agent(spec, 0), BatchAgent):
            for table in config.tables:
                agent.check_table(TABLES[table])


def _learn(
    learner: Learner, progress: Progress, folder: RunFolder, report: Callable[[Progress], None]
) -> None:
    config, logger = learner.config, configure(str(folder.tensorboard), ["tensorboard"])
    learner.model.set_logger(logger)

    def is_due(every: int, before: int) -> bool:
        return learner.steps // every > before // every or learner.steps >= config.steps

    with workers_for(learner) as learn_one_rollout, deferred_interrupt() as interrupt:
        while learner.steps < config.steps:
            report(progress)
            before, started = learner.steps, time.perf_counter()
            learn_one_rollout(Schedule.at(learner.steps, config))
            seconds = time.perf_counter() - started
            progress.steps, progress.seconds = learner.steps, progress.seconds + seconds
            logger.record("time/steps_per_second", (learner.steps - before) / seconds)
            if validates := is_due(config.evaluation.every, before):
                _validate(learner, progress, folder)
                logger.record("validation/times_fair_share", progress.curve[-1].times_fair_share)
            if validates or is_due(config.checkpoint_every, before) or interrupt.is_set():
                save_checkpoint(folder.checkpoint, learner, progress)
                write_whole(folder.policy, learner.export().to_bytes())
            logger.dump(learner.steps)
            if interrupt.is_set():
                raise KeyboardInterrupt
    report(progress)
    logger.close()


def _validate(learner: Learner, progress: Progress, folder: RunFolder) -> None:
    """Add a point to the curve: the mean over the tables, always on the same deals."""
    config, policy, tables = learner.config, learner.export(), learner.league.tables
    deals, against = math.ceil(config.evaluation.deals / len(tables)), config.evaluation.against
    scores = [
        evaluate(PolicyAgent(policy), against, table, deals, config.seed, Purpose.VALIDATION)
        for table in tables
    ]
    margins = [(score.ci95[1] - score.ci95[0]) / 2 / score.fair_share for score in scores]
    point = CurvePoint(
        steps=learner.steps,
        seconds=progress.seconds,
        times_fair_share=sum(score.win_rate / score.fair_share for score in scores) / len(scores),
        margin95=math.hypot(*margins) / len(scores),
    )
    if all(point.times_fair_share > earlier.times_fair_share for earlier in progress.curve):
        write_whole(folder.best_policy, policy.to_bytes())
    progress.curve.append(point)
    curve = Curve(*([getattr(p, name) for p in progress.curve] for name in Curve._fields))
    plot_curves(folder.curve, {"validation": curve}, f"Against {against}")


def _finish(learner: Learner, progress: Progress, folder: RunFolder) -> Finished:
    config = learner.config
    write_whole(folder.policy, learner.export().to_bytes())
    scores = [
        evaluate(folder.policy, against, TABLES[table], config.evaluation.final_deals, config.seed)
        for against in config.evaluation.final_against
        for table in config.tables
    ]
    folder.write_json("results.json", progress.model_dump() | {"scores": list(map(asdict, scores))})
    return Finished(progress, scores)
