def test_the_example_is_scored_on_the_suite(run_example):
    printed = run_example("scripted_agent", "--workers 1")
    assert "scripted_agent:LikeliestMatch scores " in printed
    assert "in 45 games, 0 truncated" in printed
