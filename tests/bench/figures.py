"""Ratios of paired runs, their intervals, and tables of them."""

from __future__ import annotations

import math
import random
import statistics
from typing import Callable, Sequence

RESAMPLES = 2000


def ratios(ours: list[float], theirs: list[float]) -> list[float]:
    return [mine / other for mine, other in zip(ours, theirs)]


def geometric_mean(numbers: Sequence[float]) -> float:
    return math.exp(statistics.fmean(map(math.log, numbers)))


def estimate(samples: list[list[float]]) -> str:
    """The geometric mean of the samples' medians, with its 90% bootstrap interval."""
    def value(pick: Callable[[list[float]], list[float]]) -> float:
        return geometric_mean([statistics.median(pick(sample)) for sample in samples])

    chance = random.Random(0)
    drawn = sorted(value(lambda sample: chance.choices(sample, k=len(sample)))
                   for _ in range(RESAMPLES))
    return f"{value(list):.2f} ({drawn[RESAMPLES // 20]:.2f}-{drawn[-RESAMPLES // 20]:.2f})"


def print_table(table: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*table)]
    for cells in table:
        print("  ".join(text.ljust(width) for text, width in zip(cells, widths)).rstrip())
