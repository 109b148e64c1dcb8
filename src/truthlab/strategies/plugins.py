"""The decorator that turns a user's function into a strategy."""

from collections.abc import Callable, Sequence
from typing import Any, overload

from truthlab.mechanisms.parts import Part, Table
from truthlab.mechanisms.plugins import F, Hook, Parameters, decorate, finite
from truthlab.strategies.protocol import PRIVILEGES, Bidder, Strategy


@overload
def strategy(function: F) -> F: ...
@overload
def strategy(
    *, coins: bool = ..., learns: bool = ..., each_round: bool = ..., privileges: Sequence[str] = ...
) -> Callable[[F], F]: ...
def strategy(
    function: Any = None,
    *,
    coins: bool = False,
    learns: bool = False,
    each_round: bool = False,
    privileges: Sequence[str] = (),
) -> Any:
    """Make a strategy of `bid(me)`.

    The options declare what it uses: `me.coin`; `me.last`; `me.round` and `me.so_far`; and
    `me.counterfactual` or `me.foresight`.
    """
    if not set(privileges) <= set(PRIVILEGES):
        raise TypeError(f"privileges is a list of {' and '.join(PRIVILEGES)}")
    traits = coins, learns or "counterfactual" in privileges, each_round, tuple(privileges)

    def build(hook: Hook) -> type[Part]:
        parameters = Parameters(hook, ("me",), Table)

        class UserStrategy(Strategy):
            plugin_functions = (hook,)
            tosses_coins, learns, each_round, privileges = traits
            Options = parameters.options

            def bid(self, me: Bidder) -> float:
                amount = finite(hook(me, *parameters.values(self.options)))
                if not me.lo <= amount <= me.hi:
                    raise ValueError(f"it bid {amount:g}; keep bids between me.lo and me.hi")
                return amount

        return UserStrategy

    return decorate(function, build)
