import pytest
from servers import Server, User


@pytest.fixture
def user(tmp_path):
    (tmp_path / "home").mkdir()
    return User(tmp_path / "home")


@pytest.fixture
def server():
    with Server() as started:
        yield started


@pytest.fixture
def other():
    """On another host, as far as credentials go."""
    with Server("127.0.0.2") as started:
        yield started
