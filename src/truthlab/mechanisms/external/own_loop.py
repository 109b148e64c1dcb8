"""A class that owns its loop. Its `play` is suspended at each award, while the market plays the round."""

from functools import cached_property, partial
from typing import Any

from greenlet import getcurrent, greenlet

from truthlab.mechanisms.classes import ByName, Mechanism, Round
from truthlab.mechanisms.external.play import Adapter

_undying: list[greenlet] = []  # that swallowed their end, and would do so again if they were collected


class OwnLoop(Adapter):
    def __init__(self, mechanism: Mechanism, bids: ByName) -> None:
        self.prices, self._mechanism, self._bids = mechanism.prices, mechanism, bids
        self._rewards: list[float] = []

    @cached_property
    def _loop(self) -> greenlet:
        """It belongs to the thread that makes it, which has to be the one that plays the rounds."""
        return greenlet(partial(_run, self._mechanism, self._bids))

    def allocate(self, round: Round | None) -> Any:
        rewards, self._rewards = self._rewards, []
        return None if self._loop.dead else self._loop.switch(rewards)

    def observe(self, t: int, agent: str, reward: float) -> None:
        self._rewards.append(reward)

    def settle(self) -> Any:
        self.allocate(None)  # it has yet to see the last round's rewards
        self.leave()
        return self._mechanism.settle()

    def leave(self) -> None:
        self._loop.throw()
        if not self._loop.dead:
            _undying.append(self._loop)
            cure = "catch Exception, and not BaseException or everything"
            raise RuntimeError(f"play swallowed the end of the auction, and called award again; {cure}")


def _run(mechanism: Mechanism, bids: ByName, _: Any) -> None:
    """What `play` returns is no award."""
    mechanism.play(bids, _award)


def _award(awards: Any) -> Any:
    market: Any = getcurrent().parent
    return market.switch(awards)
