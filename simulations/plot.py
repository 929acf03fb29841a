"""The comparison as a picture: a row for each scenario, and a column for each measure."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simulations.policies import BASELINES
from simulations.summary import Results
from simulations.tables import COSTS

OURS_COLOUR, BASELINE_COLOUR = "#c8501e", "#8c9bab"


def draw(results: Results, path: Path, title: str) -> None:
    names = results.scenarios
    figure = Figure(figsize=(15, 0.8 + 1.6 * len(names)), layout="constrained")
    figure.suptitle(title)
    grid = figure.subplots(len(names), len(COSTS) + 2, sharey="row", squeeze=False)
    for name, row in zip(names, grid, strict=True):
        for axes, (measure, values) in zip(row, _columns(results.within(name)), strict=True):
            _bars(axes, values)
            if name == names[0]:
                axes.set_title(measure, fontsize=10)
        row[0].set_ylabel(name, fontweight="bold")
        row[0].invert_yaxis()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)


def _columns(results: Results) -> list[tuple[str, dict[str, float]]]:
    own = {policy: results.of(policy) for policy in results.policies}
    costs = [(title, {p: r.total(key) for p, r in own.items()}) for key, title in COSTS.items()]
    peak = {p: 100 * max(run.peak for run in r.runs) for p, r in own.items()}
    work = {p: 100 * r.total("work_points") / r.total("offered_points") for p, r in own.items()}
    return [*costs, ("Peak 5-hour use, %", peak), ("Work, % of demand\n(more is better)", work)]


def _bars(axes: Axes, values: dict[str, float]) -> None:
    colours = [BASELINE_COLOUR if policy in BASELINES else OURS_COLOUR for policy in values]
    bars = axes.barh(list(values), list(values.values()), color=colours)
    axes.bar_label(
        bars, [f"{value:.1f}".removesuffix(".0") for value in values.values()], padding=2, size=8
    )
    axes.set_xlim(0, 1.3 * max(*values.values(), 1))
    axes.set_xticks([])
    axes.tick_params(length=0, labelsize=8)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
