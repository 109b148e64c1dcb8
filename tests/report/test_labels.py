"""How parts and agents are named, for readers and for Gambit."""

import pytest

import truthlab
from tests.helpers import market
from truthlab.mechanisms.registry import ALLOCATIONS, PAYMENTS
from truthlab.report import sentences
from truthlab.report.tables import as_nfg


def test_a_plug_ins_options_are_in_its_label_whatever_their_values(plugin):
    name = plugin("""
        @index_rule
        def it(total, pulls, t, rounds, hopeful=True, c=2.0):
            return (total + hopeful * c) / pulls
    """)
    result = truthlab.run(market({"name": name, "hopeful": False, "c": 0}, rows=["1", "1"]), engine="mesa")
    assert "it(hopeful=False, c=0.0) with second_price" in str(result)


@pytest.mark.parametrize(
    ("part", "key"),
    [
        pytest.param(part, key, id=f"{part.name}.{key}")
        for part in (*ALLOCATIONS.values(), *PAYMENTS.values())
        for key in part.Options.model_fields
    ],
)
def test_a_built_in_option_that_is_not_at_its_default_is_in_the_label(part, key):
    field = part.Options.model_fields[key]
    for value in (False, True) if field.annotation is bool else (0.0, 1.0):
        if value != field.default:
            assert sentences.part({"name": part.name, key: value}) == f"{part.name}({key}={value})"


@pytest.mark.parametrize("rule", ["ucb1", "thompson", "kl_ucb"])
def test_defaults_that_go_without_saying_are_left_out(rule):
    assert str(truthlab.run(market(rule, rows=["1", "1"]), engine="mesa")).startswith(f"{rule} with ")


def test_gambit_s_labels_differ_where_names_do():
    game = {"agents": ["a\\b", "a/b", "a%5Cb", "5%"], "strategies": ["s"]}
    written = as_nfg(game | {"profiles": [{"payoffs": [{"mean": 0.0}] * 4}]})
    assert '{ "a%5Cb" "a/b" "a%255Cb" "5%" }' in written


def test_gambit_gets_ascii_labels_with_single_spaces():
    names = ["Zoë", "Zoé", "a  b", " c ", 'd "e"']
    game = {"agents": names, "strategies": ["真"], "profiles": [{"payoffs": [{"mean": 0.0}] * 5}]}
    players = r'{ "Zo%C3%AB" "Zo%C3%A9" "a %20b" "%20c%20" "d \"e\"" }'
    assert as_nfg(game).startswith(f'NFG 1 R "truthlab" {players} {{ {{ "%E7%9C%9F" }}')
