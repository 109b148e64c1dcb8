"""A class in memory that remembers an earlier play is refused, and checking it is cheap."""

import functools
import sys
import types

import numpy as np
import pytest

import truthlab
from tests.helpers import audit, market, means, run
from truthlab import Award, Mechanism
from truthlab.testing import assert_truthful

FIRST_BID = None


class FirstPrice(Mechanism):
    """Each subclass charges the first bid that it ever saw, which looks like a posted price."""

    def allocate(self, round):
        return Award("a", self.remembered(round.bids["a"]))


class InADict(FirstPrice):
    price: dict = {}  # noqa: RUF012

    def remembered(self, bid):
        return self.price.setdefault("a", bid)


class InANewAttribute(FirstPrice):
    def remembered(self, bid):
        type(self).price = getattr(self, "price", bid)
        return self.price


class InAGlobal(FirstPrice):
    def remembered(self, bid):
        global FIRST_BID
        FIRST_BID = FIRST_BID or bid
        return FIRST_BID


class InADefault(FirstPrice):
    def remembered(self, bid, seen=[]):  # noqa: B006
        seen.append(bid)
        return seen[0]


class InAnArray(FirstPrice):
    price = np.zeros(1)

    def remembered(self, bid):
        self.price[0] = self.price[0] or bid
        return self.price[0]


class InAnObject(FirstPrice):
    notes = types.SimpleNamespace(price=None)

    def remembered(self, bid):
        self.notes.price = self.notes.price or bid
        return self.notes.price


class InACache(FirstPrice):
    notes = staticmethod(functools.cache(lambda: {}))

    def remembered(self, bid):
        return self.notes().setdefault("a", bid)


def in_a_closure():
    price = None

    class InAClosure(FirstPrice):
        def remembered(self, bid):
            nonlocal price
            price = price or bid
            return price

    return InAClosure


@pytest.mark.parametrize(
    "rule", [InADict, InANewAttribute, InAGlobal, InADefault, InAnArray, InAnObject, InACache, in_a_closure()]
)
def test_it_is_refused_in_every_job(rule):
    for job in (audit, assert_truthful, run):
        with pytest.raises(truthlab.ScenarioError, match="round 1: the same play went two ways"):
            job(market(rule, rounds=3, audit={"method": "exact"}))


def test_a_harmless_cache_and_a_table_edited_between_jobs_are_taken():
    class Posted(FirstPrice):
        tariff, cache = {"a": 0.5}, {}

        def remembered(self, bid):
            return self.cache.setdefault(bid, bid) * self.tariff["a"]

    scenario = market(Posted, rows=["1", "1"])
    assert means(run(scenario), "payment") == [0.4, 0]
    Posted.tariff["a"] = 0.25
    assert means(run(scenario), "payment") == [0.2, 0]


def test_what_a_late_import_sets_up_is_not_undone(tmp_path, monkeypatch):
    (tmp_path / "late_tariffs.py").write_text("import tariff_table\ntariff_table.PRICES['a'] = 0.5")
    (tmp_path / "tariff_table.py").write_text("PRICES = {}")
    monkeypatch.syspath_prepend(tmp_path)
    prices = __import__("tariff_table").PRICES

    class Late(FirstPrice):
        def remembered(self, bid):
            __import__("late_tariffs")
            return prices["a"]

    assert means(run(market(Late, rows=["1", "1"])), "payment") == [0.5, 0]
    del sys.modules["late_tariffs"], sys.modules["tariff_table"]


@pytest.mark.parametrize("engine", ["auto", "mesa"])
def test_the_checks_add_little_to_one_long_play(capsys, engine):
    class Counted(Mechanism):
        def allocate(self, round):
            print(end=".")

    run(market(Counted, rounds=6000, realizations=1), engine=engine)
    assert 6000 <= capsys.readouterr().out.count(".") < 6600
