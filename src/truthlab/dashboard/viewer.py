"""All the state of one open page. The page only draws it, and calls its methods, one at a time."""

import gc
import math
import time

from truthlab.dashboard.menu import Offer
from truthlab.dashboard.twins import Twins
from truthlab.errors import ScenarioError
from truthlab.mechanisms.external.play import UndeclaredError

FRAMES = 50  # in a whole play
PATIENCE = 1.0  # seconds of stepping, after which the page is drawn and its controls are heard


class Viewer:
    """A choice, and the round that is wanted of it. `twins` follow, or else `problem` says why not."""

    def __init__(self, menu: dict[str, Offer]) -> None:
        self.menu = menu
        self.twins: Twins | None = None
        self.problem = ""
        self.notice = ""  # on a choice that was not taken as it was made
        self.pick(next(iter(menu)))

    @property
    def offer(self) -> Offer:
        return self.menu[self.name]

    @property
    def can_step(self) -> bool:
        return self.twins is not None and self.twins.running

    @property
    def is_moving(self) -> bool:
        """Whether `advance` has anything to do."""
        return self.can_step and (self._playing or self._round < self._wanted)

    def pick(self, name: str) -> None:
        if name in self.menu:
            self.name, self.choice = name, self.menu[name].opening
            self.reset()

    def change(self, **changes: str) -> None:
        """Play the new choice up to the present round, so that its effect shows at once."""
        choice, offer = self.choice._replace(**changes), self.offer
        if choice == self.choice:
            return
        # A browser can still be showing the menus of the scenario before.
        if choice.allocation not in offer.rules or choice.agent not in offer.scenario.names:
            return
        self.notice, payments = "", offer.payments(choice.allocation)
        if choice.payment not in payments:
            own = next(iter(payments))
            self.notice = f"{choice.payment} does not go with {choice.allocation}, so the payment is {own}."
            choice = choice._replace(payment=own)
        self.choice = choice
        self._reopen()
        self._catch_up()

    def reset(self) -> None:
        self._wanted, self._playing, self.notice = 0, False, ""
        self._reopen()

    def step(self) -> None:
        self._wanted, self._playing = self._round + 1, False
        self._catch_up()

    def play(self) -> None:
        """From the start, if the play is over."""
        if not self.can_step:
            self.reset()
        self._playing = True

    def pause(self) -> None:
        self._wanted, self._playing = self._round, False

    def finish(self) -> None:
        self._wanted, self._playing = self.offer.scenario.terms.rounds, False

    def advance(self) -> None:
        """Go on to the next frame."""
        if self._playing and self._round >= self._wanted:
            self._wanted += math.ceil(self.offer.scenario.terms.rounds / FRAMES)
        self._catch_up()

    @property
    def _round(self) -> int:
        return self.twins.round if self.twins else 0

    def _reopen(self) -> None:
        was_external = self.twins is not None and not self.twins.scenario.mechanism.rule.compiles
        self.twins, self.problem = None, ""
        if was_external:
            gc.collect()  # a program's process ends with its market, and Mesa's models hold cycles
        try:
            self.twins = self.offer.twins(self.choice)
        except ScenarioError as error:
            self.problem, self._playing = error.problem, False

    def _catch_up(self) -> None:
        try:
            self._step_for_a_while()
        except ScenarioError as error:
            self._wanted = self._round - 1  # another choice then has rounds left to play
            self.twins, self.problem = None, error.problem
        self._playing &= self.can_step

    def _step_for_a_while(self) -> None:
        deadline = time.monotonic() + PATIENCE
        try:
            while self.twins and self.can_step and self._round < self._wanted and time.monotonic() < deadline:
                self.twins.step()
        except UndeclaredError as found:
            self.offer.declare(found)
            self._reopen()
