"""Whether the mean violations of a property are all within `audit.tolerance`."""

from typing import Any

from truthlab.analysis.audit.curve import PAID, UTILITY, WON, Curve, Test
from truthlab.analysis.audit.findings import Solution
from truthlab.analysis.properties import Property
from truthlab.analysis.violations import DROP, scale


class Tolerance:
    """An amount, or a share of the agent's truthful utility or spend. An answer is None while it is open."""

    def __init__(self, subject: Property, asked: float | str) -> None:
        self.subject, self.asked = subject, asked
        self.share_of = WON if subject.violation is DROP else PAID if "spend" in str(asked) else UTILITY

    def holds_in(self, solution: Solution) -> bool | None:
        means = {WON: solution.truthful_amount, PAID: solution.spend, UTILITY: solution.truthful_utility}
        level = self._of(means[self.share_of])
        if any(each.rank[-1] > level for each in solution.findings if each.case.subject is self.subject):
            return False
        return None if solution.unverified else True

    def holds_on(self, curve: Curve) -> bool | None:
        own = curve.of(self.subject) & (curve.counts > 0)
        found = curve.intervals(own)
        if own.any() and (found.lower > self._levels(curve)[2] * curve.scale[own]).any():
            return False
        return None if self.unmet(curve).any() or found.approximate.any() else True

    def is_refuted_by(self, test: Test, curve: Curve) -> bool:
        case, lower = test.tested, (test.proof and not test.proof.doubt and test.proof.lower) or 0.0
        return bool(
            lower > self._levels(curve)[2] * (1.0 if case.is_stated else scale(case.scenario, case.base))
        )

    def unmet(self, curve: Curve) -> Any:
        """The comparisons that are not shown to be within it."""
        unmet = curve.of(self.subject)
        if (played := unmet & (curve.counts > 0)).any():
            unmet[played] = curve.intervals(played).upper > self._levels(curve)[0] * curve.scale[played]
        return unmet

    def needed(self, curve: Curve, which: Any) -> Any:
        return curve.needed(which, self._levels(curve)[1] * curve.scale[which])

    def worth_sampling(self, curve: Curve) -> Any:
        """Of those that are unmet, the ones that could decide it within the samples allowed."""
        unmet = self.unmet(curve)
        if not unmet.any():
            return unmet
        levels, in_reach = self._levels(curve)[1] * curve.scale, unmet.copy()
        in_reach[unmet] = curve.are_in_reach(unmet, levels[unmet], hope=2)
        above = unmet & (curve.moments.mean > levels)
        return above & in_reach if above.any() else unmet & in_reach[unmet].all()

    def _levels(self, curve: Curve) -> list[float]:
        """The least, the likeliest and the most that it comes to, since the truthful mean is an estimate."""
        truth = curve.alone(self.share_of)
        found = curve.intervals(truth)
        return [self._of(float(each)) for each in (found.lower, curve.moments.mean[truth], found.upper)]

    def _of(self, truthful: float) -> float:
        return (
            float(self.asked.partition("%")[0]) / 100 * max(truthful, 0.0)
            if isinstance(self.asked, str)
            else self.asked
        )
