"""SVG charts. Text and grid lines use `currentColor`, so they follow the color scheme of the enclosing page."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c6bb1", "#8a8f98", "#a6761d", "#b3b31a"]
"""Six colors of the colorblind-safe Okabe-Ito palette, and four more."""
_STANDALONE_TEXT_COLOR = "#808890"
_TARGET_TICK_COUNT = 5
_MIN_AXIS_RANGE = 0.5

# Lengths in SVG user units.
_CHART_WIDTH = 340
_LINE_CHART_HEIGHT = 220
_LABEL_LINE_HEIGHT = 15
_LEGEND_ROW_HEIGHT = 18
_INTERVAL_ROW_HEIGHT = 34
_BAR_ROW_HEIGHT = 26
_MARGIN = 8
_FONT_SIZE = 12
_CHARACTER_WIDTH = 7
"""An estimate of the average, used to reserve space for labels."""
_BASELINE_OFFSET = 4
"""The distance from the vertical center of a line of text to its baseline."""

type Points = Sequence[tuple[float, float]]


class Interval(NamedTuple):
    """A point estimate with its confidence interval."""

    low: float
    value: float
    high: float


class Bar(NamedTuple):
    value: float
    label: str


def assign_colors(names: Sequence[str]) -> dict[str, str]:
    return {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(names)}


def render_line_chart(
    series: Mapping[str, Points],
    colors: Mapping[str, str],
    x_axis_title: str,
    x_labels: Sequence[str] = (),
    format_y: Callable[[float], str] = "{:.3g}".format,
) -> Markup:
    """Draw one line per series, and a legend.

    With `x_labels`, the x values are indices into those labels, which may have several lines.
    `format_y` formats the y ticks and the tooltips.
    """
    all_points = [point for points in series.values() for point in points]
    x_ticks: Sequence[float]
    if x_labels:
        x_ticks = range(len(x_labels))
    else:
        x_ticks = _compute_ticks(0, max(x for x, _ in all_points))
        x_labels = [f"{tick:g}" for tick in x_ticks]
    y_values = [y for _, y in all_points]
    y_ticks = _compute_ticks(min(y_values), max(y_values))
    plot_left = _MARGIN + _CHARACTER_WIDTH * max(len(format_y(tick)) for tick in y_ticks)
    x_scale = _LinearScale(x_ticks, start=plot_left + 14, end=_CHART_WIDTH - 24)
    y_scale = _LinearScale(y_ticks, start=_LINE_CHART_HEIGHT - 42, end=10)
    height = _LINE_CHART_HEIGHT + _LABEL_LINE_HEIGHT * max(label.count("\n") for label in x_labels)

    elements = [_render_text(x_axis_title, x=_CHART_WIDTH / 2, y=height - 6)]
    for tick in y_ticks:
        tick_y = y_scale(tick)
        elements.append(_render_grid_line(x1=plot_left, y1=tick_y, x2=_CHART_WIDTH - _MARGIN, y2=tick_y))
        elements.append(_render_text(format_y(tick), x=plot_left - 6, y=tick_y + _BASELINE_OFFSET, anchor="end"))
    for tick, label in zip(x_ticks, x_labels, strict=True):
        for line_index, line in enumerate(label.splitlines()):
            elements.append(
                _render_text(line, x_scale(tick), y=_LINE_CHART_HEIGHT - 24 + _LABEL_LINE_HEIGHT * line_index)
            )
    for name, points in series.items():
        color = colors[name]
        coordinates = " ".join(f"{x_scale(x):.1f},{y_scale(y):.1f}" for x, y in points)
        elements.append(_render_element("polyline", points=coordinates, fill="none", stroke=color, stroke_width=2))
        for x, y in points:
            tooltip = f"{name}: {format_y(y)}"
            elements.append(_render_marker(x_scale(x), y_scale(y), radius=3, color=color, tooltip=tooltip))
    legend_elements, legend_bottom = _render_legend(series, colors, top=height)
    return _render_svg(elements + legend_elements, height=legend_bottom)


def render_interval_chart(intervals: Mapping[str, Interval], colors: Mapping[str, str]) -> Markup:
    """Draw one row per name, with a marker at its value and a horizontal error bar."""
    min_value = min(interval.low for interval in intervals.values())
    max_value = max(interval.high for interval in intervals.values())
    ticks = _compute_ticks(min_value, max_value)
    x_scale = _LinearScale(ticks, start=_compute_label_width(intervals), end=_CHART_WIDTH - 2 * _MARGIN)
    plot_bottom = _INTERVAL_ROW_HEIGHT * len(intervals) + _MARGIN

    elements = []
    for tick in ticks:
        tick_x = x_scale(tick)
        elements.append(_render_grid_line(x1=tick_x, y1=4, x2=tick_x, y2=plot_bottom))
        elements.append(_render_text(f"{tick:g}", x=tick_x, y=plot_bottom + 16))
    for row_index, (name, (low, value, high)) in enumerate(intervals.items()):
        y = 28 + _INTERVAL_ROW_HEIGHT * row_index
        color = colors[name]
        # The label repeats the interval, whose bar can be shorter than the marker on a wide axis.
        label = f"{value:.1f} ± {(high - low) / 2:.1f}"
        label_x = min(x_scale(value), _CHART_WIDTH - _CHARACTER_WIDTH * len(label) / 2)
        elements += [
            _render_text(name, x=0, y=y + _BASELINE_OFFSET, anchor="start"),
            _render_element(
                "line", x1=x_scale(low), y1=y, x2=x_scale(high), y2=y, stroke=color, stroke_width=3, opacity=0.55
            ),
            _render_marker(x_scale(value), y, radius=4, color=color, tooltip=f"{low:.1f} to {high:.1f}"),
            _render_text(label, x=label_x, y=y - 9),
        ]
    return _render_svg(elements, height=plot_bottom + 22)


def render_bar_chart(bars: Mapping[str, Bar], colors: Mapping[str, str]) -> Markup:
    """Draw one horizontal bar per name, followed by its label."""
    plot_left = _compute_label_width(bars)
    max_value = max(bar.value for bar in bars.values()) or 1
    x_scale = _LinearScale([0, max_value], start=plot_left, end=_CHART_WIDTH - 64)

    elements = []
    for row_index, (name, bar) in enumerate(bars.items()):
        y = 18 + _BAR_ROW_HEIGHT * row_index
        bar_right = x_scale(bar.value)
        bar_width = bar_right - plot_left
        elements += [
            _render_text(name, x=0, y=y, anchor="start"),
            _render_element("rect", x=plot_left, y=y - _FONT_SIZE, width=bar_width, height=16, rx=3, fill=colors[name]),
            _render_text(bar.label, x=bar_right + 6, y=y, anchor="start"),
        ]
    return _render_svg(elements, height=_BAR_ROW_HEIGHT * len(bars) + 4)


def to_standalone_svg(chart: Markup) -> str:
    """Return the content of an SVG file, with text in a gray that is legible on light and dark backgrounds."""
    return chart.replace("currentColor", _STANDALONE_TEXT_COLOR) + "\n"


class _LinearScale:
    """Maps data values to coordinates, so that the first tick is at `start` and the last at `end`."""

    def __init__(self, ticks: Sequence[float], start: float, end: float) -> None:
        self._min_value = ticks[0]
        self._start = start
        self._slope = (end - start) / (ticks[-1] - ticks[0] or 1)

    def __call__(self, value: float) -> float:
        return round(self._start + (value - self._min_value) * self._slope, 1)


def _compute_ticks(low: float, high: float) -> list[float]:
    """Return at least two ticks that cover the range, at a step of 1, 2 or 5 times a power of ten."""
    min_step = max(high - low, _MIN_AXIS_RANGE) / _TARGET_TICK_COUNT
    magnitude = 10 ** math.floor(math.log10(min_step))
    step = next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= min_step)
    first_index = math.floor(low / step)
    last_index = max(first_index + 1, math.ceil(high / step))
    return [round(index * step, 6) for index in range(first_index, last_index + 1)]


def _compute_label_width(names: Iterable[str]) -> int:
    """Return the width of the column of row labels, which is at most half of the chart."""
    return min(_CHART_WIDTH // 2, 18 + _CHARACTER_WIDTH * max(map(len, names)))


def _render_legend(names: Iterable[str], colors: Mapping[str, str], top: int) -> tuple[list[Markup], int]:
    """Return the elements of a legend that wraps at the chart's width, and the y coordinate of its bottom edge."""
    elements = []
    x, y = _MARGIN, top + _LEGEND_ROW_HEIGHT
    for name in names:
        entry_width = 30 + _CHARACTER_WIDTH * len(name)
        if x + entry_width > _CHART_WIDTH:
            x, y = _MARGIN, y + _LEGEND_ROW_HEIGHT
        elements.append(_render_marker(x + 4, y - _BASELINE_OFFSET, radius=4, color=colors[name], tooltip=name))
        elements.append(_render_text(name, x=x + 13, y=y, anchor="start"))
        x += entry_width
    return elements, y + 6


def _render_element(tag: str, content: str = "", **attributes: object) -> Markup:
    """Return an element with escaped content and attribute values. Underscores in attribute names become hyphens."""
    attribute_markup = Markup()
    for name, value in attributes.items():
        attribute_markup += Markup(' {}="{}"').format(name.replace("_", "-"), value)
    return Markup("<{0}{1}>{2}</{0}>").format(tag, attribute_markup, content)


def _render_text(text: str, x: float, y: float, anchor: str = "middle") -> Markup:
    return _render_element("text", text, x=x, y=y, text_anchor=anchor)


def _render_grid_line(x1: float, y1: float, x2: float, y2: float) -> Markup:
    return _render_element("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke="currentColor", opacity=0.12)


def _render_marker(x: float, y: float, radius: float, color: str, tooltip: str) -> Markup:
    return _render_element("circle", _render_element("title", tooltip), cx=x, cy=y, r=radius, fill=color)


def _render_svg(elements: Sequence[Markup], height: float) -> Markup:
    return _render_element(
        "svg",
        Markup("\n").join(elements),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {_CHART_WIDTH} {height}",
        role="img",
        fill="currentColor",
        font_size=_FONT_SIZE,
        font_family="system-ui, sans-serif",
    )
