"""The comparison as Markdown."""

from collections.abc import Iterable, Sequence

from simulations import targets
from simulations.policies import OURS
from simulations.scenarios import SHORT, WEEKS
from simulations.summary import PER_POINTS, Estimate, Results, difference, mean
from simulations.worlds import WORLDS

# Each measure's title, and its decimal places. All but the first are better when lower.
MEASURES = {
    "work_points": ("Work", 1),
    "lost_points": ("Lost work", 2),
    "recache_points": ("Re-caching", 1),
    "minutes_stopped": ("Minutes stopped", 0),
    "minutes_stopped_with_room": ("Of those, with room", 1),
    "walls_with_room": ("Walls with room", 2),
    "turns_cut": ("Turns cut", 2),
    "restarts": ("Restarts", 1),
    "restarts_mid_turn": ("Of those, in mid-turn", 1),
    "expired_points": ("Quota expired", 0),
    "probes": ("Probes", 0),
}
UNITS = f"Each figure is for {PER_POINTS:,} points of demand, with its standard error."
_TITLES = [title for title, _ in MEASURES.values()]


def report(results: Results, *, by_scenario: bool) -> str:
    parts = [UNITS]
    for world in results.names("world"):
        here = results.where(world=world)
        parts += [f"## {world}", WORLDS[world].text]
        if (short := here.among(SHORT)).runs:
            parts += ["### The short scenarios", _figures(short)]
        for name in here.names("scenario"):
            if by_scenario or name in WEEKS:
                parts += [f"### {name}", _figures(here.where(scenario=name))]
    return "\n\n".join([*parts, *_targets(results)])


def ablation(results: Results) -> str:
    """What each change does to ccswitch's own figures, in each world that was played."""
    parts = [f"{UNITS} The rows after the first are changes."]
    for world in results.names("world"):
        for title, names in (("the short scenarios", SHORT), ("the weeks", WEEKS)):
            if (here := results.where(world=world).among(names)).runs:
                parts += [f"## {world}: {title}", _changes(here)]
    return "\n\n".join(parts)


def _changes(results: Results) -> str:
    ours = results.where(policy=OURS)
    rows = [[*_row(OURS, ours), _safe_bursts(ours)]]
    for name in results.names("policy")[1:]:
        own = results.where(policy=name)
        changes = (
            _shown(difference(own.sample(metric), ours.sample(metric)), places, "+")
            for metric, (_, places) in MEASURES.items()
        )
        rows.append([f"without {name}", *changes, _safe_bursts(own)])
    header = "Policy", *_TITLES, f"Bursts that peak at {targets.PEAK} or less"
    return _table(header, rows)


def _safe_bursts(own: Results) -> str:
    runs = own.where(scenario="burst").runs
    return f"{sum(run.peak <= targets.PEAK for run in runs)} of {len(runs)}"


def _figures(results: Results) -> str:
    rows = (_row(name, results.where(policy=name)) for name in results.names("policy"))
    return _table(("Policy", *_TITLES), rows)


def _row(name: str, own: Results) -> list[str]:
    return [name, *(_shown(mean(own.sample(m)), places) for m, (_, places) in MEASURES.items())]


def _targets(results: Results) -> list[str]:
    worlds, rows = results.names("world"), dict[str, dict[str, str]]()
    for world in worlds:
        for target, (value, error), met in targets.verdicts(results, world):
            cell = _shown(Estimate(100 * value, 100 * error), 2 if value < 0.1 else 1)
            rows.setdefault(target, {})[world] = cell if met else f"**{cell}**"
    if not rows:
        return []
    lines = [[target, *(cells.get(w, "") for w in worlds)] for target, cells in rows.items()]
    return ["## Targets", "In percent. A miss is in bold.", _table(("Target", *worlds), lines)]


def _shown(found: Estimate, places: int, sign: str = "") -> str:
    text = f"{found.value:{sign}.{places}f}"
    return f"{text} ± {found.error:.{places}f}" if found.error else text


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
