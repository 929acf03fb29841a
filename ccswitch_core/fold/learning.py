"""Learns what re-caching costs, and how late the meter is, from the fleet's own readings.

A move is an experiment: at a known moment, a known number of tokens is cached on one account. What
the account's figure gains by the time that it has settled, less its usual burn, is the cost. The
usual burn is measured just afterwards. How long the first half of that gain took is the lag.
"""

from itertools import accumulate
from math import isqrt

from ccswitch_core.facts import FIVE_HOURS, Activity, used
from ccswitch_core.fold.history import finest
from ccswitch_core.state import Learned, Point, Recaching, Session, State
from ccswitch_core.tuning import Tuning
from ccswitch_core.values import replace

POINTS_KEPT = 64
LAGS_KEPT = 15


def recache_bp(state: State) -> int:
    """What caching `Tuning.recache_tokens` again takes from a size-1 account's 5-hour window."""
    return state.learned.recache_bp or state.tuning.recache_bp


def lag_ms(state: State) -> int:
    """How long after a request its cost shows in the meter. It is 0 until two moves agree."""
    lags_ms = state.learned.lags_ms
    # The lower median. `statistics` would cost every command more to import than this is worth.
    return sorted((0, *lags_ms))[len(lags_ms) // 2]


def has_shown(state: State, session: Session, read_ms: int) -> bool:
    """True if a reading of this date includes the cost of the session's last re-caching."""
    return not (late_ms := lag_ms(state)) or read_ms >= session.recached_ms + late_ms


def prompted(state: State, session: Session, at_ms: int) -> State:
    """Note the re-caching that a prompt causes, on a new account or after the cache has expired."""
    first = session.recached_ms < session.run.since_ms
    used_ms = max(session.cached_ms, session.run.turn.reply_ms)
    expired = 0 < used_ms < at_ms - state.tuning.cache_life_ms
    if not session.context_tokens or not (expired or (first and session.owes)):
        return state
    state = state.with_session(replace(session, owes=True, recached_ms=at_ms, cached_ms=at_ms))
    if (known := state.account(session.account).recaching or _begun(state, session, at_ms)) is None:
        return state
    tokens = (*known.tokens, Point(at_ms=at_ms, amount=session.context_tokens))[-POINTS_KEPT:]
    # Resumed subagents cache their contexts too, and nothing says how large those are.
    spoiled = known.spoiled or bool(session.run.awaited)
    return _with(state, session.account, replace(known, tokens=tokens, spoiled=spoiled))


def _begun(state: State, session: Session, at_ms: int) -> Recaching | None:
    reading = state.account(session.account).reading
    window, worth = finest(state, session.account, reading)
    if reading is None or window is None:
        return None
    resets_ms, used_bp = window.resets_ms or 0, int(used(window, at_ms) * worth)
    alone = sum(each.account == session.account for each in state.sessions.values()) == 1
    # The figure cannot have risen before its window began, or with no session to raise it.
    since_ms = at_ms if alone else max(reading.at_ms, resets_ms if resets_ms <= at_ms else 0)
    return Recaching(
        figures=(Point(at_ms=min(since_ms, at_ms), amount=used_bp),),
        resets_ms=resets_ms if resets_ms > at_ms else at_ms + FIVE_HOURS,
    )


def read(state: State, name: str) -> State:
    """Add the account's new reading to the re-caching that is being watched, and learn from it at
    the end.
    """
    account, tuning = state.account(name), state.tuning
    known, reading = account.recaching, account.reading
    if known is None or reading is None:
        return state
    window, worth = finest(state, name, reading)
    figure = Point(at_ms=reading.at_ms, amount=int(used(window, reading.at_ms) * worth))
    # Near the limit its sessions stop, and the status line stops counting.
    windows = state.policy.windows(name, reading)
    full = any(used(each, reading.at_ms) >= lines.refuse for each, lines in windows)
    # If the work ends first, its usual burn is missed, and would be put down to re-caching.
    own = (each for each in state.sessions.values() if each.account == name)
    ended = all(each.run.registry is not Activity.BUSY and not each.run.in_turn for each in own)
    if full or ended or figure.at_ms >= known.resets_ms or len(known.figures) >= POINTS_KEPT:
        return _with(state, name, None)
    last = known.figures[-1]
    if last.at_ms > known.tokens[-1].at_ms and figure.at_ms - last.at_ms < tuning.burst_gap_ms:
        return state
    known = replace(known, figures=(*known.figures, figure))
    settled_ms = known.tokens[-1].at_ms + tuning.meter_settles_ms
    settled = next((each for each in known.figures if each.at_ms >= settled_ms), figure)
    if figure.at_ms - settled.at_ms < tuning.meter_settles_ms:
        return _with(state, name, known)
    learned = state.learned if known.spoiled else _learned(state, name, known, settled, worth)
    return replace(_with(state, name, None), learned=learned)


def _with(state: State, name: str, recaching: Recaching | None) -> State:
    return state.with_account(name, replace(state.account(name), recaching=recaching))


def _learned(state: State, name: str, known: Recaching, settled: Point, worth: float) -> Learned:
    before, after, tuning = known.figures[0], known.figures[-1], state.tuning

    def usual_bp(at_ms: int) -> int:
        rise_bp = max(after.amount - settled.amount, 0)
        return rise_bp * (at_ms - before.at_ms) // (after.at_ms - settled.at_ms)

    gains = [
        Point(at_ms=each.at_ms, amount=each.amount - before.amount - usual_bp(each.at_ms))
        for each in known.figures
        if each.at_ms <= settled.at_ms
    ]
    gain_bp, noise_bp = (
        gains[-1].amount,
        int(tuning.meter_noise_bp * worth) + usual_bp(settled.at_ms),
    )
    scale = tuning.recache_tokens * state.policy.of(name).size_pct
    tokens = 100 * sum(each.amount for each in known.tokens)
    learned = _with_cost(state, gain_bp * scale // tokens, noise_bp * scale // tokens)
    late_ms = _lag(known, gains, tuning) if gain_bp >= 2 * noise_bp else None
    lags_ms = learned.lags_ms if late_ms is None else (*learned.lags_ms, late_ms)[-LAGS_KEPT:]
    return replace(learned, moves=learned.moves + len(known.tokens), lags_ms=lags_ms)


def _with_cost(state: State, found_bp: int, noise_bp: int) -> Learned:
    """Blend a newly measured cost into the estimate, weighting each by how sure it is."""
    learned, tuning, old_bp = state.learned, state.tuning, recache_bp(state)
    old_variance = (learned.recache_error_bp or tuning.recache_bp) ** 2
    new_variance = noise_bp**2 + (old_bp * tuning.recache_spread_pct // 100) ** 2
    # Chat or another machine may have spent at the same moment, so one finding can only do so much.
    found_bp = min(max(found_bp, -old_bp), old_bp * tuning.recache_surprise)
    new_bp = (old_bp * new_variance + found_bp * old_variance) // (old_variance + new_variance)
    new_bp = min(max(new_bp, tuning.least_recache_bp), tuning.most_recache_bp)
    error_bp = isqrt(old_variance * new_variance // (old_variance + new_variance))
    # It never becomes so sure that a change of model or of price would go unnoticed.
    error_bp = max(error_bp, new_bp * tuning.recache_drift_pct // 100, 1)
    return replace(learned, recache_bp=new_bp, recache_error_bp=error_bp)


def _lag(known: Recaching, gains: list[Point], tuning: Tuning) -> int | None:
    """The time from when half the tokens were sent until half of their cost showed, if known."""
    sums = list(accumulate(each.amount for each in known.tokens))
    sent = (each for each, total in zip(known.tokens, sums, strict=True) if 2 * total >= sums[-1])
    sent_ms = next(sent).at_ms
    shows = next(n for n, each in enumerate(gains) if 2 * each.amount >= gains[-1].amount)
    least_ms, most_ms = (max(gains[n].at_ms - sent_ms, 0) for n in (shows - 1, shows))
    return (least_ms + most_ms) // 2 if most_ms - least_ms <= tuning.meter_settles_ms else None
