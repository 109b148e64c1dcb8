"""The `[screen]` table. It stands apart because auctions and screenings both hold it."""

from typing import Annotated, Literal

from truthlab.mechanisms.parts import AnyCase
from truthlab.mechanisms.ppr import Schedule


class ScreenSpec(Schedule):
    algorithm: Annotated[Literal["mab_ppr", "uniform", "median_elimination"], AnyCase] = "mab_ppr"
