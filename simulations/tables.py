"""The comparison as Markdown."""

from collections.abc import Iterable, Iterator, Sequence

from simulations import targets
from simulations.policies import OURS, UNPARKED
from simulations.scenarios import SCENARIOS
from simulations.summary import Results

# Each is better when it is lower.
COSTS = {
    "walls_with_room": "Walls with room",
    "minutes_stopped_with_room": "Minutes stopped with room",
    "turns_cut": "Turns cut",
    "moves": "Moves",
    "probes": "Probes",
}
_VERDICTS = {True: "met", False: "**missed**", None: "no runs"}


def report(results: Results) -> str:
    parts = []
    for name in results.scenarios:
        parts += [f"## {name}", SCENARIOS[name].__doc__ or "", _figures(results.within(name))]
    if len(results.scenarios) > 1:
        parts += [
            "## All scenarios",
            _figures(Results(r for r in results.runs if r.policy != UNPARKED)),
        ]
    if rows := [(v.target, v.found, _VERDICTS[v.met]) for v in targets.verdicts(results)]:
        parts += ["## Targets", _table(("Target", "Found", "Verdict"), rows)]
    if wins := list(_wins(results)):
        header = "Scenario", "Measure", OURS, "Baselines that do better"
        parts += ["## Where a baseline wins", _table(header, wins)]
    return "\n\n".join(parts)


def _figures(results: Results) -> str:
    peaks = "Peak", f"Peak ≤ {targets.PEAK}, of runs with room"
    header = "Policy", "Walls", *COSTS.values(), *peaks, "Work", "Of demand"
    return _table(header, (_row(name, results.of(name)) for name in results.policies))


def _row(name: str, own: Results) -> list[str]:
    peaks, work = own.peaks_with_room(), own.total("work_points")
    return [
        name,
        *(_total(own, metric) for metric in ("walls", *COSTS)),
        f"{max(run.peak for run in own.runs):.3f}",
        f"{sum(peak <= targets.PEAK for peak in peaks)} of {len(peaks)}",
        _total(own, "work_points"),
        f"{work / own.total('offered_points'):.1%}",
    ]


def _wins(results: Results) -> Iterator[tuple[str, ...]]:
    for name in results.scenarios if OURS in results.policies else ():
        here = results.within(name)
        for metric, title in (*COSTS.items(), ("work_points", "Work")):
            sign = 1 if metric in COSTS else -1
            ours = here.of(OURS if metric in COSTS else here.ours_for_work)
            costs = {p: round(sign * here.of(p).total(metric), 1) for p in here.baselines}
            ahead = [p for p in costs if costs[p] < round(sign * ours.total(metric), 1)]
            if ahead:
                ahead.sort(key=costs.__getitem__)
                theirs = ", ".join(f"{p} {_total(here.of(p), metric)}" for p in ahead)
                yield name, title, _total(ours, metric), theirs


def _total(results: Results, metric: str) -> str:
    return f"{results.total(metric):.{1 if metric.startswith('minutes') else 0}f}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
