"""The comparison as a picture: a row for each world, and a column for each measure."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simulations.policies import REFERENCE, OURS
from simulations.summary import Estimate, Results, mean
from simulations.tables import MEASURES, UNITS

COLOURS = {OURS: "#c8501e", REFERENCE: "#d5dae0"}
BASELINE_COLOUR = "#8c9bab"


def draw(results: Results, path: Path) -> None:
    worlds, policies = results.names("world"), results.names("policy")
    figure = Figure(figsize=(17, 0.8 + 1.6 * len(worlds)), layout="constrained")
    figure.suptitle(f"{UNITS} More work is better, and less of all else.")
    grid = figure.subplots(len(worlds), len(MEASURES), sharey="row", squeeze=False)
    for world, row in zip(worlds, grid, strict=True):
        own = {policy: results.where(world=world, policy=policy) for policy in policies}
        for axes, (metric, (title, places)) in zip(row, MEASURES.items(), strict=True):
            _bars(axes, {policy: mean(runs.sample(metric)) for policy, runs in own.items()}, places)
            if world == worlds[0]:
                axes.set_title(title, fontsize=10)
        row[0].set_ylabel(world, fontweight="bold")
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
