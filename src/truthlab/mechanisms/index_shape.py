"""What a user's index does with its arguments, which decides the fast paths that it may take.

Each answer is read from the code, and holds for all arguments. Where it cannot be read, it is no.
"""

import dis
import inspect
import itertools
import math
import numbers
import types
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from truthlab.mechanisms.user_code import UserCode

MEAN, RADIUS = (1, -1), (0, -0.5)  # as powers of the total and of the pulls
# How an index stops if it does something else with a symbol, and faults that a play will report.
_OTHER_USES = TypeError, AttributeError, NameError, ImportError
_FAULTS = ArithmeticError, AssertionError, LookupError, ValueError


def only_divides_by_pulls(index: Callable[..., Any]) -> bool:
    """Whether every mention of them is as in `x / pulls`."""
    if not inspect.isfunction(index) or index.__code__.co_argcount < 2:
        return False
    name = index.__code__.co_varnames[1]
    for step, following in itertools.pairwise(dis.get_instructions(index)):
        # From Python 3.13, one step can name two variables.
        *others, last = step.argval if isinstance(step.argval, tuple) and step.argval else [step.argval]
        divides = "LOAD_FAST" in step.opname and following.argrepr == "/" and not following.is_jump_target
        if name in others or (last == name and not divides):
            return False
    return True


def always_ends(index: Callable[..., Any]) -> bool:
    """Whether it has no loop, and calls only libraries."""
    if not inspect.isfunction(index) or any(map(inspect.iscode, index.__code__.co_consts)):
        return False
    code, loops = UserCode(index), any("BACKWARD" in step.opname for step in dis.get_instructions(index))
    return code.mentions == 1 and not (loops or code.opaque)


def is_hoeffding(index: Callable[..., Any], rounds: int, *parameters: float) -> bool:
    """Whether it is `total / pulls + f(t) / sqrt(pulls)`, however it is spelt. It is run on symbols."""
    if not inspect.isfunction(index) or index.__code__.co_exceptiontable:
        return False
    try:
        found = _on_symbols(index)(_Product((1, 0)), _Product((0, 1)), _of_the_clock(), rounds, *parameters)
    except (*_OTHER_USES, *_FAULTS):
        return False
    terms = found.terms if isinstance(found, _Sum) else ()
    shapes = {each.powers: each.is_scaled for each in terms}
    return shapes.keys() == {MEAN, RADIUS} and not shapes[MEAN]


class _Symbol:
    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError("a symbol has no value")

    __eq__ = __bool__ = _refuse


class _Sum(_Symbol):
    """Of two products. Nothing more can be done with it."""

    def __init__(self, *terms: "_Product") -> None:
        self.terms = terms


class _Product(_Symbol):
    """Of powers of the total and the pulls, if it has any. Products and roots keep rounding errors small.

    It `is_scaled` if a number or a function of the clock is among its factors.
    """

    def __init__(self, powers: tuple[float, ...] = (), is_scaled: bool = False) -> None:
        self.powers, self.is_scaled = powers, is_scaled

    def __mul__(self, other: Any) -> "_Product":
        other = _product(other)
        powers = map(sum, itertools.zip_longest(self.powers, other.powers, fillvalue=0))
        return _Product(tuple(powers), self.is_scaled or other.is_scaled)

    def __pow__(self, power: Any) -> "_Product":
        if isinstance(power, _Symbol) or power not in (-1, -0.5, 0.5):
            return _of_the_clock(self, power)
        return _Product(tuple(each * power for each in self.powers), self.is_scaled)

    def __truediv__(self, other: Any) -> "_Product":
        return self * _product(other) ** -1

    def __rtruediv__(self, other: Any) -> "_Product":
        return self**-1 * _product(other)

    def __add__(self, other: Any) -> _Symbol:
        other = _product(other)
        return _Sum(self, other) if self.powers or other.powers else _of_the_clock()

    def __sub__(self, other: Any) -> "_Product":
        return _of_the_clock(self, other)

    __rmul__, __radd__, __rsub__ = __mul__, __add__, __sub__


def _product(value: Any) -> _Product:
    if not isinstance(value, _Product | numbers.Real):
        raise TypeError("it is no product")
    return value if isinstance(value, _Product) else _Product(is_scaled=bool(value != 1))


def _of_the_clock(*arguments: Any) -> _Product:
    """Any function of them, as long as none depends on the record."""
    if any(_product(each).powers for each in arguments):
        raise TypeError("it depends on the record")
    return _Product(is_scaled=True)


def _on_symbols(index: types.FunctionType) -> types.FunctionType:
    """A copy that sees only numbers, roots and logarithms outside itself. Any other name is undefined."""
    scope = {name: each for name, value in index.__globals__.items() for each in _stand_ins(value)}
    cells = tuple(types.CellType(*_stand_ins(cell.cell_contents)) for cell in index.__closure__ or ())
    return types.FunctionType(index.__code__, scope | {"__builtins__": {}}, closure=cells)


def _stand_ins(value: Any) -> list[Any]:
    """One, or none."""
    if id(value) in _LIBRARIES:
        return [_LIBRARIES[id(value)]]
    return [value] if isinstance(value, numbers.Real) else []


_FUNCTIONS = {"sqrt": lambda x: _product(x) ** 0.5, "log": _of_the_clock, "log1p": _of_the_clock}
_MODULE = types.SimpleNamespace(**_FUNCTIONS, e=math.e, pi=math.pi)
# By identity, since a user's globals need not be hashable.
_LIBRARIES: dict[int, Any] = {id(math): _MODULE, id(np): _MODULE}
_LIBRARIES |= {id(getattr(module, name)): each for module in (math, np) for name, each in _FUNCTIONS.items()}
