"""When the room runs out: for the fleet in the headline, or for each pool in a part of its own."""

from collections.abc import Collection

from rich.text import Text

from ccswitch_core.units import SECOND, span
from ccswitch_io.ui.watch import layout
from ccswitch_io.ui.watch.layout import plain
from ccswitch_io.ui.watch.overview import Json

# What is said, and its style.
Outlook = tuple[str, str]


def of_fleet(fleet: Json, *, brief: bool) -> Text:
    """Nothing where there are pools: room in one is of no use to another."""
    if fleet["pools"]:
        return Text()
    if fleet["dry_in_s"] == 0:
        return plain("the fleet is dry", "bold red")
    names = [account["name"] for account in fleet["accounts"]]
    outlook = _outlook(fleet, names, fleet["dry_in_s"], "" if brief else " at this burn")
    return plain(*outlook) if outlook else Text()


def of_pools(fleet: Json, width: int, room: int) -> list[Text]:
    """On a short screen the accounts are left out, and then the pools that last longest."""
    lines = [line for pool in fleet["pools"] for line in _in_full(fleet, pool, width)]
    if len(lines) <= room:
        return lines
    pools = sorted(fleet["pools"], key=lambda pool: (pool["dry_in_s"] is None, pool["dry_in_s"]))
    shown = pools if len(pools) <= room else pools[: max(room - 1, 1)]
    lines = [plain(f"{_name(pool)} ", "bold") + plain(*_of_pool(fleet, pool)) for pool in shown]
    if left := len(pools) - len(shown):
        lines.append(plain(f"+{left} more; see: ccswitch watch --once", "dim"))
    return lines[:room]


def _in_full(fleet: Json, pool: Json, width: int) -> list[Text]:
    accounts = f"({', '.join(pool['accounts'])})" if pool["accounts"] else ""
    lines = [Text()]
    for text, style in ((_name(pool), "bold"), _of_pool(fleet, pool), (accounts, "dim")):
        lines[-1:] = layout.hanging(lines[-1], text, width, 2, style)
    return lines


def _name(pool: Json) -> str:
    return f"pool {pool['name']}:" if pool["name"] else "outside pools:"


def _of_pool(fleet: Json, pool: Json) -> Outlook:
    if pool["dry_in_s"] == 0:
        return "dry", "bold red"
    return _outlook(fleet, pool["accounts"], pool["dry_in_s"]) or ("no usable account", "bold red")


def _outlook(
    fleet: Json, names: Collection[str], seconds: int | None, proviso: str = ""
) -> Outlook | None:
    if seconds is not None:
        return f"runs dry in {span(seconds * SECOND)}{proviso}", "yellow"
    states = {account["state"] for account in fleet["accounts"] if account["name"] in names}
    if "unknown" in states:
        return "outlook unknown", "dim"
    usable = states & {"ready", "warm", "hot", "overage"}
    return (f"room lasts{proviso}", "green") if usable else None
