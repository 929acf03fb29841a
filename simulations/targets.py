"""What ccswitch sets out to reach, and whether it does."""

from collections.abc import Iterator
from typing import NamedTuple

from simulations.policies import OURS, POLLING, UNPARKED
from simulations.summary import Results

PEAK = 0.92


class Verdict(NamedTuple):
    target: str
    found: str
    # None if the runs hold nothing to judge it by.
    met: bool | None


def verdicts(results: Results) -> Iterator[Verdict]:
    if not {OURS, POLLING} <= set(results.policies):
        return
    usual = results.within(*(name for name in results.scenarios if name != "overload"))
    yield _against_polling(results, "Walls with room", "walls_with_room", 1 / 20)
    yield _fewest_walls(results)
    yield _against_polling(
        results, "Minutes stopped with room", "minutes_stopped_with_room", 1 / 20
    )
    yield _peak(results)
    yield _against_polling(results, "Turns cut", "turns_cut", 1 / 10)
    yield _against_polling(results, "Probes", "probes", 1 / 4)
    yield _against_polling(usual, "Moves, overload aside", "moves", 0.7)
    for name in results.scenarios:
        yield _work(results.within(name), name)
    if "fortnight" in results.scenarios:
        yield _weekly_bound(results.within("fortnight").of(OURS))


def _against_polling(results: Results, title: str, metric: str, most: float) -> Verdict:
    ours, theirs = results.of(OURS).total(metric), results.of(POLLING).total(metric)
    share = f" ({ours / theirs:.2f})" if theirs else ""
    found = f"{round(ours, 1):g} against {round(theirs, 1):g}{share}"
    met = ours <= most * theirs if results.runs else None
    return Verdict(f"{title}: at most {most:g} of polling's", found, met)


def _fewest_walls(results: Results) -> Verdict:
    lost = []
    for name in results.scenarios:
        walls = {p: results.within(name).of(p).total("walls_with_room") for p in results.policies}
        if min(walls[policy] for policy in results.baselines) < walls[OURS]:
            lost.append(name)
    found = f"more in {', '.join(lost)}" if lost else "no more in any"
    return Verdict("Walls with room: no more than any baseline's in any scenario", found, not lost)


def _peak(results: Results) -> Verdict:
    peaks = results.of(OURS).peaks_with_room()
    under = sum(peak <= PEAK for peak in peaks)
    target = f"Peak of {PEAK} or less in 99% of the runs with room throughout"
    return Verdict(
        target, f"{under} of {len(peaks)}", under >= 0.99 * len(peaks) if peaks else None
    )


def _work(results: Results, name: str) -> Verdict:
    work = {policy: results.of(policy).total("work_points") for policy in results.policies}
    best = max(results.baselines, key=work.__getitem__)
    share = work[results.ours_for_work] / work[best]
    found = f"{share:.1%} of {best}'s"
    if UNPARKED in work:
        found += f" with `park = false`, {work[OURS] / work[best]:.1%} with `park = true`"
    return Verdict(f"Work in {name}: at least 99% of the best baseline's", found, share >= 0.99)


def _weekly_bound(ours: Results) -> Verdict:
    share = ours.total("work_points") / ours.total("weekly_bound_points")
    target = "Work in fortnight: at least 95% of the bound set by weekly quota"
    return Verdict(target, f"{share:.1%}", share >= 0.95)
