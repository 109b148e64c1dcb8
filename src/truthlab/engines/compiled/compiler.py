"""Hands compilable objects to Numba, and keeps the machine code on disk.

An object becomes a named tuple of its data, whose methods are compiled copies of its own. The
tuple's class is named after a digest of all the code and constants that those methods can reach.
The digest names the cache file too, because Numba's own check misses an edit to a callee. A plug-in
that reads anything opaque has no digest, and is compiled anew for each job.
"""

import collections
import contextlib
import functools
import gc
import inspect
import pickle
import uuid
import weakref
from collections.abc import Callable, Iterator, MutableMapping
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import errors
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, models, register_model, typeof_impl

from truthlab.engines.compiled.translation import Translation, digest, own_sources
from truthlab.markets.compilable import Compilable
from truthlab.mechanisms.user_code import UserCode

# The ways in which Numba turns code down.
REFUSALS = (errors.NumbaError, errors.UnsupportedBytecodeError, NotImplementedError)
_KERNEL = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
NamedTupleType = numba.types.BaseNamedTuple
_mirrors: MutableMapping[type, dict[bool, Any]] = weakref.WeakKeyDictionary()
_entry_points: dict[Any, Callable[..., None]] = {}


def mirror(value: Any, vectorised: bool = False) -> Any:
    """`value` in a form that compiled code can take. Arrays are shared, not copied."""
    if not isinstance(value, Compilable):
        return value
    classes = _mirrors.setdefault(type(value), {})
    if vectorised not in classes:
        fields = [name for name in dir(value) if name[0] != "_" and _is_data(getattr(value, name))]
        classes[vectorised] = _mirror_class(type(value), fields, Translation(vectorised))
    mirrored = classes[vectorised]
    values = [getattr(value, name) for name in mirrored._fields]
    return mirrored._make([mirror(x, vectorised) if isinstance(x, Compilable) else x for x in values])


def compile_kernel(kernel: Callable[..., None], *arguments: Any) -> Callable[..., None]:
    """`kernel`, compiled for the types of `arguments` or loaded from the disk cache."""
    if (key := (kernel, _outline(arguments))) not in _entry_points:
        signature = tuple(numba.typeof(argument) for argument in arguments)
        # Skipping Numba's dispatch saves typing the nested tuples anew on every call.
        _entry_points[key] = (
            _compile(kernel, signature, _has_digest(arguments)).overloads[signature].entry_point
        )
    return _entry_points[key]


def is_on_disk(kernel: Callable[..., None], *arguments: Any) -> bool:
    """Whether `compile_kernel` would only have to load it."""
    compiled = _dispatcher(kernel, tuple(map(numba.typeof, arguments)), _has_digest(arguments))
    folder = compiled.stats.cache_path
    return bool(folder) and any(Path(folder).glob(f"*{compiled.py_func.__qualname__}*.nbc"))


def _outline(value: Any) -> Any:
    """All that decides a value's Numba type, which takes far longer to find."""
    if isinstance(value, tuple):
        return type(value), *map(_outline, value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return type(value), isinstance(value, int) and value.bit_length() > 63


def _has_digest(value: Any) -> bool:
    return not isinstance(value, tuple) or (getattr(value, "digested", True) and all(map(_has_digest, value)))


@functools.cache
def _dispatcher(kernel: Any, signature: tuple[Any, ...], on_disk: bool) -> Any:
    copy = Translation().copy(kernel)
    # A cache file for each signature: an index shared by several is not safe between processes.
    copy.__qualname__ += "_" + digest(own_sources(), repr(signature))
    compiled = numba.njit(**_KERNEL)(copy)
    if on_disk:
        with contextlib.suppress(RuntimeError):  # which is how Numba says that it can write to no folder
            compiled.enable_caching()
    return compiled


@functools.cache
def _compile(kernel: Any, signature: tuple[Any, ...], on_disk: bool) -> Any:
    compiled = _dispatcher(kernel, signature, on_disk)
    with _collector_paused():
        try:
            compiled.compile(signature)
        except (EOFError, pickle.UnpicklingError):  # a cache file was cut short
            compiled.recompile()  # which empties the cache's index
            compiled.compile(signature)
        except OSError:  # the disk is full
            return compiled if compiled.overloads else _compile(kernel, signature, False)
    return compiled


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Numba makes so many objects that looking for garbage would take a sixth of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _is_data(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(isinstance(item, int | float) for item in value)
    return isinstance(value, int | float | np.ndarray | Compilable)


def _mirror_class(cls: type, fields: list[str], translation: Translation) -> Any:
    functions = inspect.getmembers(cls, inspect.isfunction)
    methods = {name: translation.compile(f) for name, f in functions if name[0] != "_"}
    code = UserCode(*getattr(cls, "plugin_functions", ()))
    version = uuid.uuid4().hex if code.opaque else repr(code.facts)
    name = f"{cls.__name__}_{translation.seal(cls.__qualname__, version, *fields)}"
    if name not in globals():
        # Numba pickles the class into its cache by name, so it has to be found in this module.
        globals()[name] = collections.namedtuple(name, fields, module=__name__)
        globals()[name].compiled_methods, globals()[name].digested = methods, not code.opaque
        typeof_impl.register(globals()[name], _Mirror.of)
        for method in methods:
            _lower_calls_to(method)
    return globals()[name]


class _Mirror(numba.types.NamedTuple):  # type: ignore[misc]
    @classmethod
    def of(cls, value: Any, context: Any) -> "_Mirror":
        return cls([typeof_impl(field, context) for field in value], type(value))


@register_model(_Mirror)
class _PassedWhole(models.TupleModel):  # type: ignore[misc]
    """Numba would spread an auction over hundreds of arguments, which takes a fifth of compiling."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


def _method(owner: Any, name: str) -> Any:
    method = getattr(owner.instance_class, "compiled_methods", {}).get(name)
    return method and numba.types.Dispatcher(method)


@infer_getattr
class _Methods(AttributeTemplate):  # type: ignore[misc]
    """Types `mirror.method(...)`. `overload_method` would allow one signature per method name."""

    key = NamedTupleType

    def generic_resolve(self, owner: Any, name: str) -> Any:
        method = _method(owner, name)

        class Call(AbstractTemplate):  # type: ignore[misc]
            key = (NamedTupleType, name)
            prefer_literal = False

            def generic(self, args: Any, keywords: Any) -> Any:
                return method.get_call_type(self.context, (owner, *args), keywords).as_method()

        return method and numba.types.BoundFunction(Call, owner)


@functools.cache
def _lower_calls_to(name: str) -> None:
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = context.get_function(_method(signature.args[0], name), signature)
        context.add_linking_libs(getattr(function, "libs", ()))
        return function(builder, args)

    lower_builtin((NamedTupleType, name), NamedTupleType, numba.types.VarArg(numba.types.Any))(call)
