import pickle

import pytest

from trio_env import BatchEnv, make_agent, trio_v0


@pytest.mark.parametrize("threads", [1, 2])
def test_a_batch_keeps_each_history_for_good_and_drops_those_of_old_games(threads):
    table = {"num_players": 4, "teams": True, "max_turns": 150}
    batch, env, bot = (
        BatchEnv(2, **table, threads=threads),
        trio_v0.env(**table),
        make_agent("random"),
    )
    batch.reset(seed=0), env.reset(seed=0)
    kept = []
    for move in range(1500):
        batch = pickle.loads(pickle.dumps(batch)) if move == 400 else batch
        views = batch.views()
        kept.append((views, env.view(env.agent_selection)))
        env.step((actions := bot.act_batch(views))[0])
        now = batch.step(actions)
        if now.terminated[0] or now.truncated[0]:
            env.reset()
    assert all(views[0] == view for views, view in kept)
    assert max(len(view.history) for _, view in kept) > 300
    assert len(batch._games.log.blocks) < 60
