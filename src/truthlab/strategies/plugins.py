"""The decorator that turns a user's function into a strategy."""

from collections.abc import Callable
from typing import Any, overload

from truthlab.mechanisms.parts import Part, Table
from truthlab.mechanisms.plugins import F, Hook, Parameters, decorate, finite
from truthlab.strategies.protocol import Bidder, Strategy


@overload
def strategy(function: F) -> F: ...
@overload
def strategy(*, coins: bool = ...) -> Callable[[F], F]: ...
def strategy(function: Any = None, *, coins: bool = False) -> Any:
    """Make a strategy of `bid(me)`. `coins` declares that it calls `me.coin`."""

    def build(hook: Hook) -> type[Part]:
        parameters = Parameters(hook, ("me",), Table)

        class UserStrategy(Strategy):
            plugin_functions = (hook,)
            tosses_coins = coins
            Options = parameters.options

            def bid(self, me: Bidder) -> float:
                amount = finite(hook(me, *parameters.values(self.options)))
                if not me.lo <= amount <= me.hi:
                    raise ValueError(f"it bid {amount:g}; keep bids between me.lo and me.hi")
                return amount

        return UserStrategy

    return decorate(function, build)
