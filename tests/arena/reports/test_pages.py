from trio_env.arena.reports.pages import Axis, length_bars, split_names


def test_long_names_are_split_where_they_differ():
    first, second = (f"runs/a sweep/seed-{seed}/best.safetensors" for seed in (1, 12))
    unlike = "my_project.agents:Transformer"
    assert split_names([first, "bayes", second, unlike]) == {
        unlike: ("", unlike, ""),
        first: ("runs/a sweep/", "seed-1/", "best.safetensors"),
        second: ("runs/a sweep/", "seed-12/", "best.safetensors"),
        "bayes": ("", "bayes", ""),
    }


def test_plots_take_in_all_their_data():
    assert Axis.over([897, 1128]).ticks == [850, 900, 950, 1000, 1050, 1100, 1150]
    assert Axis.over([0.5, 0.5]).at(0.5) == "0.00%"
    bars = length_bars({1: 1, 100: 98, 10_000: 1})
    assert [(bar.label, bar.games) for bar in bars if bar.games] == [
        ("0 to 4", 1),
        ("100 to 104", 98),
        ("105 or more", 1),
    ]
