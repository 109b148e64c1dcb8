"""What every peer plays, and how it is timed. This runs on each peer's own Python, from 3.8 on."""

import json
import time
import timeit

VALUES, RATES, ROUNDS = (1, 0.9, 0.8, 0.6, 0.5), (0.30, 0.25, 0.20, 0.15, 0.10), 10_000


def fastest(play, calls=3):
    """The CPU seconds of the best of so many calls."""
    return min(timeit.repeat(play, "gc.enable()", timer=time.process_time, number=1, repeat=calls))


def rate(play, plays=1):
    """Rounds a CPU second."""
    return plays * ROUNDS / fastest(play)


def report(**rates):
    """The last line of output: by rule, the rounds a second and the setting that reached them."""
    print(json.dumps(rates))
