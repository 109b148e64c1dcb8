"""Best-arm identification, where a pull costs the arm's mean."""

from truthlab.analysis.screening.summary import screen

__all__ = ["screen"]
