"""The geometry of the charts. Positions are percentages, so a chart fills any width and its text keeps its size."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Bar:
    series: int
    y: float
    height: float


@dataclass(frozen=True)
class Column:
    x: float
    values: Sequence[float]
    bars: list[Bar]


@dataclass(frozen=True)
class Columns:
    top: float
    width: float
    columns: list[Column]


def stacked(series: Sequence[Sequence[float]], at_least: float = 0) -> Columns:
    """Lay out a stacked bar chart: one column for each position in the series, with the first series at the bottom."""
    stacks = list(zip(*series, strict=True))
    top, width = _round_up(max([at_least, *map(sum, stacks)])), 100 / max(len(stacks), 1)
    columns = []
    for position, values in enumerate(stacks):
        bars, y = [], 100.0
        for index, value in enumerate(values):
            if value:
                y -= (height := 100 * value / top)
                bars.append(Bar(index, round(y, 2), round(height, 2)))
        columns.append(Column(round(position * width, 3), values, bars))
    return Columns(top, round(width, 3), columns)


def rest(whole: Sequence[int], *parts: Sequence[int]) -> list[int]:
    return [total - sum(taken) for total, *taken in zip(whole, *parts, strict=True)]


def per_hundred(counts: Iterable[int], totals: Iterable[int]) -> list[int]:
    return [round(100 * count / total) if total else 0 for count, total in zip(counts, totals, strict=True)]


def along(value: float, reach: float) -> float:
    """Where a value lies on an axis from -reach to reach. One beyond it is drawn at the end."""
    return round(50 + 50 * max(-1, min(1, value / reach)), 2)


def ring(count: int) -> list[tuple[float, float]]:
    """Lay out a graph's neighbours around the middle. They alternate left and right, so that no labels overlap."""
    rows = math.ceil(count / 2)
    heights = [(2 * (index // 2) + 1) / rows - 1 for index in range(count)]
    return [
        (round(50 + (-1) ** (index + 1) * 19 * math.sqrt(1 - 0.8 * height**2), 2), round(50 + 48 * height, 2))
        for index, height in enumerate(heights)
    ]


def _round_up(most: float) -> float:
    """The axis's top: a round number whose half is a whole one."""
    magnitude: int = 10 ** math.floor(math.log10(max(most, 2)))
    return next(step * magnitude for step in (1, 2, 4, 6, 8, 10) if step * magnitude >= max(most, 2))
