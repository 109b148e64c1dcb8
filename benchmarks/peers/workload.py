"""What every peer plays, and how it is timed. This runs on each peer's own Python, from 3.8 on."""

import json
import time

VALUES, RATES, ROUNDS = (1, 0.9, 0.8, 0.6, 0.5), (0.30, 0.25, 0.20, 0.15, 0.10), 10_000


def rate(play, plays=1):
    """Rounds a CPU second, in the best of three calls of `play`."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        play()
        seconds.append(time.process_time() - start)
    return plays * ROUNDS / min(seconds)


def report(**rates):
    """The last line of output: by rule, the rounds a second and the setting that reached them."""
    print(json.dumps(rates))
