"""Take several measurements by turns, so that all of them meet the same load."""

import random
import statistics
from collections.abc import Callable, Sequence


def medians(measures: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """Call each measure once a round, and return the median of each.

    Every round is shuffled. In a fixed order, a command can differ from itself by a tenth.
    """
    samples: list[list[float]] = [[] for _ in measures]
    turns = list(zip(measures, samples, strict=True))
    lots = random.Random(0)
    for _ in range(rounds):
        lots.shuffle(turns)
        for measure, taken in turns:
            taken.append(measure())
    return [statistics.median(taken) for taken in samples]
