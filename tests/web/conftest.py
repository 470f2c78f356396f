import pytest

from tests.web.support import connect


@pytest.fixture
def client():
    return connect()
