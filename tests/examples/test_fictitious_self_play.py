import re

import pytest
from sb3_contrib import MaskablePPO

from trio_env import make_agent


def test_each_round_meets_all_earlier_members_and_saves_one_more(run_example, spy):
    met = spy(MaskablePPO, "learn", lambda model, _: dict(model.env.venv.opponents.weights))
    printed = run_example("fictitious_self_play", "--rounds 2 --steps 1 --deals 2")
    first, second = (f"population/round-{number}.safetensors" for number in (1, 2))
    assert met == [{"memory": 1}, {"memory": 1, first: 1}]
    assert re.search("^the population wins .* against bayes", printed, re.MULTILINE)
    assert list(make_agent(printed.split()[-1]).weights) == ["memory", first, second]
    assert make_agent(first).policy.to_bytes() != make_agent(second).policy.to_bytes()
    with pytest.raises(SystemExit):  # it would replace those files
        run_example("fictitious_self_play", "")
