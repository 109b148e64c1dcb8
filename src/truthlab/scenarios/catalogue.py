"""Finds the rule or strategy that a name stands for: built in, installed, or in a user's file."""

import inspect
import os
import sys
import traceback
import types
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, TypeVar

from truthlab.errors import ScenarioError, suggest
from truthlab.mechanisms.classes import BatchMechanism, Mechanism
from truthlab.mechanisms.external import program
from truthlab.mechanisms.external.rule import is_mechanism, methods_of, rule_of
from truthlab.mechanisms.parts import NamedPart, Part, Table, names_function, spelled_plainly
from truthlab.mechanisms.protocol import AllocationRule, PaymentRule
from truthlab.mechanisms.registry import ALLOCATIONS, PAYMENTS
from truthlab.mechanisms.user_code import FILE_MODULE
from truthlab.scenarios.messages import validated
from truthlab.strategies.protocol import Strategy
from truthlab.strategies.registry import STRATEGIES

ENTRY_POINTS = "truthlab.plugins"
P = TypeVar("P", bound=Part)

_KINDS: dict[type[Part], tuple[Mapping[str, Any], str]] = {
    AllocationRule: (ALLOCATIONS, "@index_rule or @allocation_rule, or derive it from truthlab.Mechanism"),
    PaymentRule: (PAYMENTS, "@payment_rule"),
    Strategy: (STRATEGIES, "@strategy"),
}


class Catalogue:
    """The parts and files of one job. Each file is read once for it, and afresh for the next."""

    def __init__(
        self, folder: Path, given: Mapping[str, Any] | None = None, copies: Path | None = None
    ) -> None:
        """On another machine, files keep their names but are read from under `copies`."""
        self.folder, self.copies = folder, copies
        self._start = Path.cwd()  # a user's code may leave it
        self.files: set[Path] = set()  # all that were read
        self.given = dict(given or {})  # functions that a caller passed in place of names
        self.digests: dict[str, str] = {}  # of data files, as a result that is run again found them
        self.modules: list[types.ModuleType] = []  # the user's files of Python, as they were run
        self._made: dict[Any, Any] = {}
        self._parts: dict[str, type[Part]] = {}
        self._run: set[Path] = set()  # files of Python

    def choose(self, kind: type[P], choice: NamedPart, key: str) -> tuple[type[P], Table]:
        if kind is AllocationRule and choice.name == program.NAME and choice.model_extra:
            return self._program(validated(program.ProgramOptions, choice.model_extra, key))
        part = self._find(kind, choice.name, key)
        options = validated(part.Options, choice.model_extra or {}, key)
        option = part.function_option
        if names_function(given := getattr(options, option, None)):
            name, function = self.function(str(given), f"{key}.{option}")
            part = self.derived(part.with_function, function)
            options = options.model_copy(update={option: name})
        return part, options

    @property
    def programs(self) -> list[program.Pool]:
        return [made for made in list(self._made.values()) if isinstance(made, program.Pool)]

    def close(self, idle_only: bool = False) -> None:
        """End the programs that the job started."""
        for pool in self.programs:
            pool.close(idle_only)

    def afresh(self) -> "Catalogue":
        """A copy that runs plug-ins' files and starts programs anew, and shares the data that was read."""
        fresh = Catalogue(self.folder, self.given, self.copies)
        fresh.digests = self.digests
        fresh._made = {
            key: made
            for key, made in self._made.items()
            if not (key in self._run or isinstance(made, program.Pool))
        }
        return fresh

    def derived(self, build: Callable[[Any], type], function: Any) -> Any:
        """The class that `build` makes of a user's function. It is made, and so compiled, once."""
        return self.once((build, function), lambda: build(function))

    def once(self, key: Any, make: Callable[[], Any]) -> Any:
        """What `make` gave the first time that this job asked for `key`."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def path(self, file: str) -> Path:
        return (self._start / self.folder / file.replace("\\", "/")).resolve()

    def fetch(self, path: Path) -> Path:
        """Where to read a file that is named in full."""
        self.files.add(path)
        return copy_of(path, self.copies) if self.copies else path

    def adopt(self, function: Any) -> str:
        """The name under which scenarios will find a function that is already in memory."""
        if not (inspect.isfunction(function) or is_mechanism(function)):
            cure = "give a class that derives from truthlab.Mechanism" + ", and not an object of it" * (
                not inspect.isclass(function)
            )
            raise ScenarioError("mechanism.allocation", f"is {function!r:.60}; {cure}")
        code = (
            [*methods_of(function), Mechanism.allocate][0].__code__
            if is_mechanism(function)
            else function.__code__
        )
        file = Path(code.co_filename).resolve().with_suffix(".py")  # a notebook has none
        name = f"{file}:{function.__name__}"
        while self.given.get(name, function) is not function:
            name += "_"
        self.given[name] = function
        return name

    def function(self, name: str, key: str) -> tuple[str, Any]:
        """The full name of `file.py:function`, and the function."""
        if name in self.given:
            return name, self.given[name]
        file, _, attribute = name.strip().rpartition(":")
        if not file.lower().endswith(".py"):
            raise ScenarioError(key, f"{name!r} names no function; write it as file.py:function")
        path = Path(file) if self.copies else self.path(file)
        self._run.add(path)
        scope = self.once(path, lambda: self._run_file(self.fetch(path), key))
        if not callable(scope.get(attribute)):
            functions = [
                name
                for name, item in scope.items()
                if _builder(item) and item not in (Mechanism, BatchMechanism)
            ]
            cure = suggest(attribute, functions) if functions else "define it there"
            raise ScenarioError(key, f"{path} has no function or class {attribute!r}; {cure}")
        return f"{path}:{attribute}", scope[attribute]

    def _find(self, kind: type[P], name: str, key: str) -> type[P]:
        built_in, decorator = _KINDS[kind]
        part: Any = built_in.get(spelled_plainly(name)) or self._parts.get(name)
        if part is None:
            full_name, function = self._plugin(name, key, built_in)
            try:
                part = self._parts.get(full_name) or (_builder(function) or Part)()
            except TypeError as error:
                raise ScenarioError(key, str(error)) from error
            if isinstance(part, type):
                part.name = full_name  # type: ignore[attr-defined]
                self._parts[full_name] = part
        if not (isinstance(part, type) and issubclass(part, kind)):
            raise ScenarioError(key, f"{name!r} cannot serve here; decorate it with {decorator}")
        return part

    def _program(self, options: program.ProgramOptions) -> tuple[Any, Table]:
        folder = Path(options.folder)
        for word in options.command:
            if not Path(word).anchor and os.path.isfile(folder / word):  # noqa: PTH113, as a word may be any text
                self.fetch((folder / word).resolve())
        if self.copies and copy_of(folder, self.copies).is_dir():
            folder = copy_of(folder, self.copies)
        pool = self.once((folder, *options.command), lambda: program.Pool(options.command, folder))
        return self.derived(program.rule_of, pool), options

    def _plugin(self, name: str, key: str, built_in: Mapping[str, Any]) -> tuple[str, Any]:
        if name in self.given or ".py" in name.lower():
            return self.function(name, key)
        installed = entry_points(group=ENTRY_POINTS)
        if name not in installed.names:
            cure = suggest(name, [*built_in, *sorted(installed.names)])
            raise ScenarioError(key, f"{name!r} is an unknown name; {cure}")
        try:
            return name, installed[name].load()
        except (Exception, SystemExit) as error:
            problem = f"the installed plug-in {name!r} failed to load ({error}); reinstall it"
            raise ScenarioError(key, problem) from error

    def _run_file(self, path: Path, key: str) -> dict[str, Any]:
        if not path.is_file():
            raise ScenarioError(key, f"there is no file {path}; paths are relative to the scenario")
        module = types.ModuleType(FILE_MODULE + path.stem)
        module.__file__ = str(path)
        self.modules.append(module)
        try:
            with self._importing_beside(path):
                sys.modules[module.__name__] = module  # dataclasses look their module up
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == str(path)]
            line = lines[-1] if lines else getattr(error, "lineno", 1)
            problem = f"{path}, line {line}: {type(error).__name__}: {error}; fix the plug-in"
            raise ScenarioError(key, problem) from error
        return vars(module)

    @contextmanager
    def _importing_beside(self, path: Path) -> Iterator[None]:
        """Let a plug-in import its neighbours, note them, and forget them so that edits are seen."""
        before, wrote_bytecode = set(sys.modules), sys.dont_write_bytecode
        sys.path.insert(0, str(path.parent))
        sys.dont_write_bytecode = True
        try:
            yield
        finally:
            sys.dont_write_bytecode = wrote_bytecode
            for name in set(sys.modules) - before:
                file = Path(getattr(sys.modules[name], "__file__", None) or "")
                if file.parent == path.parent or path.parent / name.partition(".")[0] in file.parents:
                    self.files.add(file)
                    self.modules.append(sys.modules.pop(name))
            sys.path.remove(str(path.parent))


def _builder(plugin: Any) -> Callable[[], type[Part]] | None:
    return partial(rule_of, plugin) if is_mechanism(plugin) else getattr(plugin, "truthlab_part", None)


def copy_of(path: Path, copies: Path) -> Path:
    return copies / path.relative_to(path.anchor)
