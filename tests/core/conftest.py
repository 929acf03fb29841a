import pytest

from tests.core.fleet import Fleet


@pytest.fixture
def fleet():
    return Fleet({"alpha": 50, "beta": 5})


@pytest.fixture
def client(fleet):
    """An idle session on alpha, with room on beta."""
    return fleet.start("alpha")
