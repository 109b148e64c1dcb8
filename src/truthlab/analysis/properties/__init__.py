"""The properties that an audit can judge. `scenarios/schema.py` lists their names.

A property is a family of lies, a kind of violation, and whether the mean or the worst case counts.
"""

import functools
import importlib
from dataclasses import dataclass

from truthlab.analysis.properties.bids import Bids
from truthlab.analysis.violations import DROP, GAIN, LOSS, Gain
from truthlab.scenarios.schema import FURTHER_PROPERTIES

BIDS = Bids()


@dataclass(frozen=True)
class Property:
    name: str
    meaning: str = ""  # what it says, as in "no lie gains on average"
    family: Bids = BIDS
    violation: Gain = GAIN
    on_average: bool = True  # over realizations; otherwise it must hold on each
    includes: str | None = None  # a property whose violation is one of this too


EX_POST_IC, STOCHASTIC_IC, EX_POST_IR, EX_POST_MONOTONE, STOCHASTIC_MONOTONE = OF_ONE_BID = (
    Property("ex_post_ic", "no lie ever gains", on_average=False, includes="stochastic_ic"),
    Property("stochastic_ic", "no lie gains on average"),
    Property("ex_post_ir", "the truth never loses", violation=LOSS, on_average=False),
    Property("ex_post_monotone", "a better bid never wins less", BIDS, DROP, False, "stochastic_monotone"),
    Property("stochastic_monotone", "a better bid wins no less on average", violation=DROP),
)
EX_POST = EX_POST_IC, EX_POST_IR, EX_POST_MONOTONE
ON_AVERAGE = STOCHASTIC_IC, STOCHASTIC_MONOTONE


@functools.cache
def named(name: str) -> Property:
    """A structural property has only its name, since `audit/structure.py` probes them all in one pass."""
    if name in FURTHER_PROPERTIES:
        found: Property = importlib.import_module(f"{__name__}.{name}").PROPERTY
        return found
    return next((each for each in OF_ONE_BID if each.name == name), Property(name, on_average=False))
