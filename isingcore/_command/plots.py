"""Convergence curves and box plots, as PNG bytes. No window opens and no global setting changes."""

import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from isingcore._command.report import best_bound
from isingcore._result import Result, certified_gap
from isingcore._solvers.cim import recorded_spins
from isingcore.internal.arrays import Array

MAX_PANELS = 12
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#8c8c8c"
AXIS_LABELS = {
    "fitness_value": "fitness",
    "energy": "energy",
    "spins_amplitude": "amplitude",
    "spins": "spin",
    "er": "error correction e",
    "nr": "variance n",
    "mr": "variance m",
}


def draw_figures(
    results: Mapping[str, Result],
    baselines: Mapping[str, Mapping[str, Any]],
    keys: Sequence[str],
    *,
    comparison: bool,
) -> dict[str, bytes]:
    """Return each picture under its file name."""
    images = {}
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        for label, result in results.items():
            for key in keys:
                if any(key in curves for curves in result.curves):
                    name = re.sub(r"[^\w-]", "_", label)
                    images[f"{name}_{key}_trajectory.png"] = _png(curve_figure(label, result, key))
        if comparison:
            images["performance_comparison.png"] = _png(comparison_figure(results, baselines))
    return images


def curve_figure(label: str, result: Result, key: str) -> Figure:
    """Draw one panel for each of the first runs."""
    runs = [run for run, curves in enumerate(result.curves) if key in curves][:MAX_PANELS]
    num_rows = -(-len(runs) // (2 if len(runs) == 4 else 3))
    num_columns = -(-len(runs) // num_rows)
    figure = Figure(figsize=(4.5 + 3 * num_columns, 1.8 + 2.2 * num_rows), layout="constrained")
    first = None
    for position, run in enumerate(runs, start=1):
        axes = figure.add_subplot(num_rows, num_columns, position, sharex=first, sharey=first)
        first = first or axes
        steps, values = map(np.asarray, result.curves[run][key])
        if values.ndim == 2:
            _draw_spins(axes, steps, values, None if result.spins is None else result.spins[run])
        else:
            axes.plot(steps, values, color=BLUE, label="during the run")
        if result.spins is None and steps[0] > 0:  # A population gains most in its first generations.
            axes.set_xscale("log")
            # The default labels are mathtext, which is off so that users' names stay text.
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.xaxis.set_minor_formatter(LogFormatter())
        if key == "fitness_value":
            axes.plot(steps[-1], result.fitness_values[run], "o", color=ORANGE, label="answer")
            if result.lower_bound is not None:
                axes.axhline(result.lower_bound, color="black", ls="--", lw=0.8, label="certified bound")
        axes.set_title(f"run {run + 1}" if len(result.curves) > 1 else "", fontsize="medium")
        axes.grid(alpha=0.25)
        if position == 1 and axes.get_legend_handles_labels()[0]:
            figure.legend(fontsize="small", loc="outside right upper", frameon=False)
    shown = f" (first {len(runs)} of {len(result.curves)} runs)" if len(runs) < len(result.curves) else ""
    figure.suptitle(f"{label}: {AXIS_LABELS[key]}{shown}")
    figure.supxlabel("evaluation" if result.spins is None else "step", fontsize="medium")
    figure.supylabel(AXIS_LABELS[key], fontsize="medium")
    return figure


def _draw_spins(axes: Axes, steps: Array, values: Array, spins: Array | None) -> None:
    """Draw one line a spin, coloured by the answer if the lines are all spins or the CIM's sample."""
    whole = spins is not None and len(spins) == values.shape[1]
    if spins is not None and not whole:
        spins = spins[recorded_spins(len(spins))]
    if spins is None or len(spins) != values.shape[1]:
        axes.plot(steps, values, color=BLUE, lw=0.7, alpha=0.6)
        return
    for chosen, colour, name in (spins > 0, GREY, "left out"), (spins < 0, BLUE, "selected"):
        if chosen.any():
            lines = axes.plot(steps, values[:, chosen], color=colour, lw=0.7, alpha=0.6)
            lines[0].set_label(name if whole else f"{name} (a sample)")


def comparison_figure(results: Mapping[str, Result], baselines: Mapping[str, Mapping[str, Any]]) -> Figure:
    """Draw each method's fitness per run and, if there is a bound, the gaps on a logarithmic scale."""
    samples = {label: result.fitness_values for label, result in results.items()}
    samples |= {label: np.array(entry["best_fitness_value_per_run"]) for label, entry in baselines.items()}
    colours = [BLUE] * len(results) + [GREY] * len(baselines)
    bound = best_bound(results)
    with_gaps = bound is not None and bound > 0
    figure = Figure(figsize=(10 if with_gaps else 7, 1.6 + 0.5 * len(samples)), layout="constrained")
    panels = figure.subplots(1, 1 + with_gaps, sharey=True, squeeze=False)[0]
    _draw_boxes(panels[0], list(samples.values()), colours)
    better = "lower" if next(iter(results.values())).direction == "minimize" else "higher"
    panels[0].set_xlabel(f"fitness ({better} is better)")
    if bound is not None and with_gaps:
        gaps = [
            np.array([100 * certified_gap(value, bound) / bound for value in run]) for run in samples.values()
        ]
        _draw_boxes(panels[1], gaps, colours)
        panels[1].set_xscale("symlog", linthresh=0.01)
        panels[1].xaxis.set_major_formatter("{x:g}")
        every = np.concatenate(gaps)
        panels[1].set_xlim(min(-0.003, 2 * every.min()), max(0.1, 2 * every.max()))
        panels[1].set_xlabel("per cent above the certified bound")
    names = [
        f"{label} ({len(runs)} {'run' if len(runs) == 1 else 'runs'})" for label, runs in samples.items()
    ]
    panels[0].set_yticks(range(len(samples)), names)
    panels[0].invert_yaxis()
    figure.suptitle("Best fitness of each run" + (" (grey: from the literature)" if baselines else ""))
    return figure


def _draw_boxes(axes: Axes, samples: list[Array], colours: list[str]) -> None:
    for position, (values, colour) in enumerate(zip(samples, colours, strict=True)):
        axes.boxplot(
            values,
            positions=[position],
            widths=0.6,
            orientation="horizontal",
            showfliers=False,
            manage_ticks=False,
            medianprops={"color": "black"},
        )
        spread = np.linspace(-0.2, 0.2, len(values) + 2)[1:-1]
        axes.scatter(values, position + spread, s=14, color=colour, alpha=0.7, lw=0, zorder=3)
    axes.grid(axis="x", alpha=0.25)


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()
