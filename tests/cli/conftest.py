from tests.arena.conftest import elsewhere, few_draws  # noqa: F401
