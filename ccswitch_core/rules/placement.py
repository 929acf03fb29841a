"""The account for a new session."""

from collections.abc import Sequence

from ccswitch_core.actions import Action, Place, Probe, Reason, Refuse
from ccswitch_core.assess.phrases import figures, when_one_frees
from ccswitch_core.assess.ranking import Rank, ranking
from ccswitch_core.assess.tiers import Tier, is_open, tier
from ccswitch_core.events import PlaceRequested
from ccswitch_core.fold.models import family
from ccswitch_core.rules import probes
from ccswitch_core.state import State


def place(state: State, request: PlaceRequested) -> list[Action]:
    """A `Place`, a `Refuse`, or neither while the readings that it needs are on their way."""
    if request.account:
        return _place_as_asked(state, request, request.account)
    model = family(request.launch.model)
    ranks = ranking(state, model)
    usable = [rank for rank in ranks if rank.tier is not Tier.CAPPED]
    if not request.final:
        # Unknown accounts are all read at once. Otherwise the first one read would get every
        # session, since known accounts come first.
        unknown = [rank for rank in usable if rank.tier is Tier.UNKNOWN]
        if (reads := _read_first(state, usable[:1] + unknown or ranks)) is not None:
            return reads
    return [_place_on(state, request, usable[0]) if usable else _refuse(state, request, model)]


def _read_first(state: State, ranks: Sequence[Rank]) -> list[Action] | None:
    """The probes to send. An empty list means that they are out, and None that none is needed."""
    names = dict.fromkeys(rank.account for rank in ranks)
    reads: list[Action] = [
        Probe(account=name)
        for name in names
        if probes.needs_rereading(state, name) and not probes.known_capped(state, name)
    ]
    return reads if reads or any(probes.in_flight(state, name) for name in names) else None


def _place_on(state: State, request: PlaceRequested, best: Rank) -> Place:
    account = figures(state, best.account)
    return Place(
        launch=request.launch,
        account=best.account,
        reason=Reason.BEST_RANKED,
        why=f"{account} ranks first, with {best.live} live",
        warning=f"the best account is {account}" if best.tier >= Tier.HARD else None,
    )


def _place_as_asked(state: State, request: PlaceRequested, name: str) -> list[Action]:
    if not request.final and probes.needs_rereading(state, name):
        return [Probe(account=name)]
    full = tier(state, name, family(request.launch.model)) > Tier.HARD
    return [
        Place(
            launch=request.launch,
            account=name,
            reason=Reason.REQUESTED,
            why=f"{figures(state, name)} was asked for",
            warning=f"{figures(state, name)} has no room" if full else None,
        )
    ]


def _refuse(state: State, request: PlaceRequested, model: str | None) -> Refuse:
    until_ms, when = when_one_frees(state, model)
    notes = [when] if until_ms else []
    for name, own in state.policy.accounts.items():
        account = state.account(name)
        if not own.enabled:
            notes.append(f"{name} is disabled (ccswitch account enable {name})")
        elif account.refused_ms is not None:
            notes.append(f"{name}'s token was refused (ccswitch account add {name} --replace)")
        elif not is_open(state, name):
            notes.append(f"{name}'s token cannot be read: {account.token_problem}")
    return Refuse(
        session=request.launch.session,
        reason=Reason.NO_ACCOUNT,
        why="no account has room: " + "; ".join(notes or [when]),
        until_ms=until_ms,
    )
