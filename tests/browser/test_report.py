"""A tournament's report on a phone."""

from trio_env.arena import tournament
from trio_env.arena.statistics import ratings

WIDTH = 390
RIGHT_EDGES = "cells => cells.map(cell => cell.getBoundingClientRect().right)"


def test_long_names_are_shown_whole_and_push_no_answer_off_the_screen(
    browser, tmp_path, monkeypatch
):
    monkeypatch.setattr(ratings, "_DRAWS", 20)
    names = [f"runs/{'a_sweep_with_a_long_name_' * 4}/seed-{seed}/best" for seed in range(8)]
    agents = dict.fromkeys(names, "memory")
    standings = tournament(agents, ["simple-3", "spicy-6-teams"], deals=2, out=tmp_path)
    with browser.new_page(viewport={"width": WIDTH, "height": 800}) as page:
        page.set_content((tmp_path / "report.html").read_text(encoding="utf-8"))
        shown = page.locator(".ratings").first.locator(".name").all_inner_texts()
        assert [text.strip() for text in shown] == standings.agents
        edges = page.locator("h1, td:visible, th:visible, .chip").evaluate_all(RIGHT_EDGES)
        assert len(edges) > 100
        assert max(edges) <= WIDTH
