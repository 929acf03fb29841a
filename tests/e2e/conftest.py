import pytest

from tests.e2e import warm


@pytest.fixture(scope="session")
def warm_server():
    with warm.server() as process:
        yield process


@pytest.fixture
def rig(scratch, warm_server):
    with warm.WarmRig(warm_server) as started:
        yield started


@pytest.fixture
def pair(rig):
    rig.add_accounts("alpha", "beta")
