from trio_env._util.figures import interval, interval_in_points


def test_an_interval_is_never_rounded_to_a_point():
    assert interval((0.312, 0.35)) == "31.2% to 35.0%"
    assert interval((0, 0.00037)) == "0.00% to 0.04%"
    assert interval((0.99996, 1)) == "99.996% to 100.000%"
    assert interval((1120.3, 1120.4), "f", 0) == "1120.3 to 1120.4"
    assert interval_in_points((-0.0002, 0.0002)) == "-0.02 to +0.02"
