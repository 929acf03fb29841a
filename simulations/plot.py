"""The comparison as a picture: a column for each measure, and a row for each of its tables."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simulations.policies import OURS, REFERENCE
from simulations.scenarios import SHORT, WEEKS
from simulations.summary import Estimate, Results, mean
from simulations.tables import MEASURES, UNITS

COLOURS = {OURS: "#c8501e", REFERENCE: "#d5dae0"}
BASELINE_COLOUR = "#8c9bab"


def draw(results: Results, path: Path) -> None:
    rows = {}
    for world in results.names("world"):
        here = results.where(world=world)
        rows[world] = here.among(SHORT)
        rows |= {f"{name}\n{world}": here.where(scenario=name) for name in WEEKS}
    rows = {label: here for label, here in rows.items() if here.runs}
    figure = Figure(figsize=(19, 0.8 + 1.7 * len(rows)), layout="constrained")
    figure.suptitle(f"{UNITS} More work is better, and less of all else.")
    grid = figure.subplots(len(rows), len(MEASURES), sharey="row", squeeze=False)
    for (label, here), row in zip(rows.items(), grid, strict=True):
        own = {policy: here.where(policy=policy) for policy in here.names("policy")}
        for axes, (metric, (title, places)) in zip(row, MEASURES.items(), strict=True):
            _bars(axes, {policy: mean(runs.sample(metric)) for policy, runs in own.items()}, places)
            if label == next(iter(rows)):
                axes.set_title(title, fontsize=10)
        row[0].set_ylabel(label, fontweight="bold")
        row[0].invert_yaxis()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)


def _bars(axes: Axes, found: dict[str, Estimate], places: int) -> None:
    values, errors = zip(*found.values(), strict=True)
    colours = [COLOURS.get(policy, BASELINE_COLOUR) for policy in found]
    bars = axes.barh(list(found), values, xerr=errors, color=colours, error_kw={"lw": 0.7})
    axes.bar_label(bars, [f"{value:.{places}f}" for value in values], padding=2, size=8)
    axes.set_xlim(0, 1.5 * max(*values, 1))
    axes.set_xticks([])
    axes.tick_params(length=0, labelsize=8)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
