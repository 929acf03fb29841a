"""Fleets with pools and losses, for the tests of `why` and `report`."""

from attrs import evolve as replace

from ccswitch_core import events as on
from ccswitch_core.facts import Loss
from ccswitch_core.policy import Pool
from tests.core.fleet import Fleet

POOLS = {
    "work": Pool(accounts=("firm", "team"), folders=("/work", "/work/api"), exclusive=True),
    "play": Pool(accounts=("home",), folders=("/play",)),
}


def pooled_fleet(**usage):
    return Fleet({"firm": 50, "team": 10, "home": 5, "spare": 0} | usage, pools=POOLS)


def lose(client):
    fleet = client.fleet
    del fleet.clients[client.id]
    fleet.step(on.Gone(**client.ids, lost=Loss.TMUX))


def restore(client):
    fleet = client.fleet
    fleet.step(on.RestoreRequested(session=client.id))
    fleet.step(on.Reopened(session=client.id))
    client.launch = replace(client.launch, number=client.launch.number + 1, at_ms=fleet.now)
    client.account = fleet.gate(on.PlaceRequested(launch=client.launch, restores=True)).account
    fleet.clients[client.id] = client
    client.boot()
    fleet.step()
