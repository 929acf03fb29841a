import pytest


@pytest.fixture
def pair(rig):
    rig.add_accounts("alpha", "beta")
