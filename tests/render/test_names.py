import pytest

from trio_env.render.names import seat_names

END = "/checkpoints/the_very_best"


@pytest.mark.parametrize(
    ("agents", "names"),
    [
        (("memory", "memory", "bayes"), ("memory 0", "memory 1", "bayes")),
        ((f"runs/gru{END}", f"runs/lstm{END}", f"runs/gru{END}"), ("gru 0", "lstm", "gru 2")),
        ((f"a/lr=0.1/seed-0{END}", f"a/lr=0.3/seed-1{END}"), ("lr=0.1/seed-0", "lr=0.3/seed-1")),
        ((f"a_long_run_with_a_gru{END}", f"a_long_run_with_a_cnn{END}"), ("gru", "cnn")),
        (("runs/a/policy.safetensors", "runs/a"), ("policy.safetensors", "runs/a")),
        (("x" * 30 + "1" + "y" * 30, "x" * 30 + "2" + "y" * 30), None),
    ],
)
def test_names_that_end_alike_show_where_they_differ(agents, names):
    assert seat_names(agents) == (names or ("xxxxxxxxx1yyyyyyyy", "xxxxxxxxx2yyyyyyyy"))
