"""The public names, their arguments and the commands' flags, as a program meets them."""

import inspect
import re
from operator import attrgetter

import truthlab
import truthlab.testing
from tests.commands import command_line

METHODS = ("Result.to_dict", "Result.frame", "Result.plot", "Result.save", "Scenario.to_dict")


def find(name):
    return attrgetter(name)(truthlab)


def callables():
    functions = [name for name in truthlab.__all__ if not inspect.isclass(find(name))]
    return [*functions, *METHODS, "Award", "MarketModel", "testing.assert_truthful"]


def arguments(function):
    return [
        {"name": each.name, "kind": each.kind.name}
        | ({} if each.default is each.empty else {"default": repr(each.default)})
        for each in inspect.signature(function).parameters.values()
    ]


def flags(command):
    text = command_line(command, "--help").stdout
    return sorted(set(re.findall(r"^\W*(?:-\w, )?(--[a-z-]+)", text, re.MULTILINE)))
