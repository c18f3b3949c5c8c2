"""Take several measurements by turns, so that all of them meet the same load."""

import random
import statistics
from collections.abc import Callable, Sequence


def medians(measures: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """Call each measure once a round, and return the median of each.

    Every round is shuffled. In a fixed order, two timings of one command can be a tenth apart.
    """
    samples: list[list[float]] = [[] for _ in measures]
    turns = list(zip(measures, samples, strict=True))
    shuffler = random.Random(0)
    for _ in range(rounds):
        shuffler.shuffle(turns)
        for measure, taken in turns:
            taken.append(measure())
    return [statistics.median(taken) for taken in samples]
