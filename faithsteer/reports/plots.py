"""The plots of all reports. Each function returns a `Figure`, drawn as SVG and PDF."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.figure
import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from faithsteer.reports.cells import UNDEFINED, collapse_lines
from faithsteer.reports.document import Figure, Number

STYLE = Path(__file__).with_name("templates") / "plots.mplstyle"
WIDTH = 6.0
GREY = "#5b6472"
MARKERS = "osD^vPX"
# The offsets of a label from its point, in order of preference: two above it, then two below.
_LABEL_OFFSETS = ((4, 3), (-4, 3), (4, -9), (-4, -9))


class Point(NamedTuple):
    """A point of a scatter plot. Only a point with a `label` is annotated, and each `group` has its colour."""

    x: float
    y: float
    label: str = ""
    group: str = ""


def plot_funnel(name: str, title: str, stages: Mapping[str, int], *, note: str = "") -> Figure:
    """Plot the count after each stage, and its percentage of the first count."""
    counts = list(stages.values())
    with _create_axes(0.3 + 0.36 * len(stages)) as axes:
        bars = axes.barh(range(len(stages)), counts, height=0.68)
        labels = [f"{count:,}  ({count / counts[0]:.1%})" if counts[0] else f"{count:,}" for count in counts]
        axes.bar_label(bars, labels, padding=5)
        _set_row_labels(axes, list(stages))
        axes.set(xticks=[], xlim=(0, 1.4 * max([*counts, 1])))
        axes.spines["bottom"].set_visible(False)
        return _render_figure(axes, name, title, note)


def plot_settings(
    name: str,
    title: str,
    series: Mapping[str, Mapping[Any, Number | None]],
    *,
    x_label: str,
    y_label: str,
    baseline: float | None = None,
    controls: tuple[float, float] | None = None,
    y_range: tuple[float, float] | None = None,
    note: str = "",
) -> Figure:
    """Plot a metric over layers, coefficients or cuts. Each series maps x values to numbers. None is a gap.

    `controls` is the range that the controls reached, drawn as a band.
    """
    settings = sorted({setting for points in series.values() for setting in points})
    # Offset the series horizontally, so that their error bars do not overlap.
    series_offset = 0.012 * (settings[-1] - settings[0] or 1) if settings else 0
    with _create_axes(3.3) as axes:
        legend: dict[str, Any] = {}
        for index, (label, points) in enumerate(series.items()):
            xs = sorted(points)
            values, errors = _split_values_and_errors([points[x] for x in xs])
            shifted = [x + (index - (len(series) - 1) / 2) * series_offset for x in xs]
            legend[label] = axes.errorbar(shifted, values, yerr=errors, **_get_series_style(index))
        if baseline is not None:
            legend["baseline"] = axes.axhline(baseline, color=GREY, linestyle="--", linewidth=1)
        if controls is not None:
            legend["controls"] = axes.axhspan(*controls, color=GREY, alpha=0.15, linewidth=1)
        if len(settings) <= 12:
            axes.set_xticks(settings, [f"{setting:g}" for setting in settings])
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.use_sticky_edges = False
        if y_range is not None:
            axes.set_ylim(y_range)
        axes.grid(axis="y")
        return _render_figure(axes, name, title, note, legend)


def plot_intervals(
    name: str,
    title: str,
    series: Mapping[str, Mapping[str, Number | None]],
    *,
    x_label: str,
    reference: float | None = None,
    note: str = "",
) -> Figure:
    """Plot intervals in named rows. Each series maps row names to numbers, and `reference` draws a vertical line."""
    rows = list(dict.fromkeys(row for points in series.values() for row in points))
    lines = max((_wrap_label(row).count("\n") + 1 for row in rows), default=1)
    with _create_axes(0.9 + len(rows) * max(0.14 + 0.13 * len(series), 0.1 + 0.15 * lines)) as axes:
        legend: dict[str, Any] = {}
        for index, (label, points) in enumerate(series.items()):
            values, errors = _split_values_and_errors(list(points.values()))
            ys = [rows.index(row) + (index - (len(series) - 1) / 2) * 0.6 / len(series) for row in points]
            legend[label] = axes.errorbar(values, ys, xerr=errors, linestyle="none", **_get_series_style(index))
        for y, row in enumerate(rows):
            if all(points.get(row) is None for points in series.values()):
                axes.text(0.01, y, UNDEFINED, transform=axes.get_yaxis_transform(), va="center", color=GREY)
        if reference is not None:
            axes.axvline(reference, color=GREY, linestyle="--", linewidth=1)
        _set_row_labels(axes, rows)
        axes.set(xlabel=x_label)
        axes.grid(axis="x")
        return _render_figure(axes, name, title, note, legend)


def plot_scatter(
    name: str,
    title: str,
    points: Sequence[Point],
    *,
    x_label: str,
    y_label: str,
    slope: Number | None = None,
    note: str = "",
) -> Figure:
    """Plot points. Labels are drawn in the order given, and one that would overlap an earlier one is omitted.

    `slope` draws a line through the origin with its interval, beside a dashed one of slope 1.
    """
    with _create_axes(4.2) as axes:
        legend: dict[str, Any] = {}
        for index, group in enumerate(sorted({point.group for point in points})):
            xs, ys = zip(*(point[:2] for point in points if point.group == group), strict=True)
            legend[group] = axes.scatter(xs, ys, s=22, alpha=0.75, linewidths=0, **_get_series_style(index))
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.margins(0.08)
        axes.grid()
        if slope is not None:
            _draw_slope(axes, slope)
        _add_legend(axes, legend)
        named = [point for point in points if point.label]
        axes.scatter([p.x for p in named], [p.y for p in named], s=60, facecolors="none", edgecolors="black", lw=0.7)
        _annotate_points(axes, named)
        return _render_figure(axes, name, title, note)


def plot_roc_hulls(
    name: str,
    title: str,
    series: Mapping[str, Sequence[Point]],
    hulls: Mapping[str, Sequence[tuple[float, float]]],
    *,
    x_label: str,
    y_label: str,
    note: str = "",
) -> Figure:
    """Plot each series' points in the unit square, with its line in `hulls`. Only a single series is annotated."""
    with _create_axes(4.8) as axes:
        legend: dict[str, Any] = {}
        for index, (label, points) in enumerate(series.items()):
            style = _get_series_style(index)
            legend[label] = axes.scatter([p.x for p in points], [p.y for p in points], s=26, zorder=3, **style)
            axes.plot(*zip(*hulls[label], strict=True), color=style["color"], linewidth=1.2)
        legend["no information"] = axes.plot((0, 1), (0, 1), color=GREY, linestyle="--", linewidth=1)[0]
        axes.set(xlabel=x_label, ylabel=y_label, xlim=(-0.03, 1.03), ylim=(-0.03, 1.05))
        axes.grid()
        _add_legend(axes, legend)
        if len(series) == 1:
            _annotate_points(axes, next(iter(series.values())), _LABEL_OFFSETS[2:] + _LABEL_OFFSETS[:2])
        return _render_figure(axes, name, title, note)


def _draw_slope(axes: Axes, slope: Number) -> None:
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    ends = np.array([axes.get_xlim()[0], 0, axes.get_xlim()[1]])
    if slope.interval:
        axes.fill_between(ends, *np.outer(slope.interval, ends), color=GREY, alpha=0.15, linewidth=0)
    axes.plot(ends, slope.value * ends, color="black", linewidth=1.2)
    axes.plot(ends, ends, color=GREY, linestyle="--", linewidth=1)


@contextmanager
def _create_axes(height: float) -> Iterator[Axes]:
    # "default" comes first, so that a user's matplotlibrc does not change a published plot.
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield matplotlib.figure.Figure(figsize=(WIDTH, height), layout="constrained").add_subplot()


def _get_series_style(index: int) -> dict[str, Any]:
    """Vary the marker as well as the colour, for greyscale printing."""
    return {"color": f"C{index}", "marker": MARKERS[index % len(MARKERS)]}


def _split_values_and_errors(numbers: Sequence[Number | None]) -> tuple[list[float], list[list[float]]]:
    values = [number.value if number else math.nan for number in numbers]
    intervals = [number.interval if number and number.interval else (math.nan, math.nan) for number in numbers]
    below = [max(value - low, 0) for value, (low, _) in zip(values, intervals, strict=True)]
    above = [max(high - value, 0) for value, (_, high) in zip(values, intervals, strict=True)]
    return values, [below, above]


def _wrap_label(label: str) -> str:
    return textwrap.fill(collapse_lines(label), 38, max_lines=3, placeholder="…")


def _set_row_labels(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), map(_wrap_label, names))
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def _annotate_points(axes: Axes, points: Sequence[Point], offsets: Sequence[tuple[int, int]] = _LABEL_OFFSETS) -> None:
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    frame = axes.get_window_extent()
    occupied_boxes: list[Bbox] = []
    for point in points:
        for dx, dy in offsets:
            label = textwrap.shorten(collapse_lines(point.label), 36, placeholder="…")
            side = "left" if dx > 0 else "right"
            text = axes.annotate(label, point[:2], (dx, dy), textcoords="offset points", ha=side, fontsize="small")
            box = text.get_window_extent()
            if frame.x0 <= box.x0 and box.x1 <= frame.x1 and not box.count_overlaps(occupied_boxes):
                occupied_boxes.append(box)
                break
            text.remove()


def _add_legend(axes: Axes, legend: Mapping[str, Artist]) -> None:
    if named := {_wrap_label(label): handle for label, handle in legend.items() if label}:
        columns = max(1, min(len(named), 70 // (6 + max(map(len, named)))))
        axes.figure.legend(named.values(), named.keys(), loc="outside upper center", ncols=columns)


def _render_figure(axes: Axes, name: str, title: str, note: str, legend: Mapping[str, Artist] | None = None) -> Figure:
    _add_legend(axes, legend or {})
    canvas = axes.get_figure(root=True)
    assert canvas is not None
    svg, pdf = io.BytesIO(), io.BytesIO()
    # Omit the timestamps, so that the same results give identical files.
    canvas.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    canvas.set_layout_engine("none")
    canvas.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Figure(name, title, svg.getvalue(), pdf.getvalue(), note)
