"""Reports, plots, notebook views and the JSON Schema, as their readers meet them."""

import base64
import csv
import io
import json
import shlex
import tomllib
from xml.etree import ElementTree

import pytest
import tomli_w
from jsonschema import Draft7Validator, Draft202012Validator
from matplotlib.figure import Figure
from matplotlib.text import Text
from typer.testing import CliRunner

import truthlab
from tests.helpers import ROOT, market
from tests.report.pages import Page, opening, report, shown
from truthlab.cli.commands import app
from truthlab.report import plots, sentences
from truthlab.scenarios.json_schema import json_schema
from truthlab.scenarios.loading import bundled

NAMES = ["<b>$x_1^$</b>", "[red]:cat:", "=1+1", '../"><img src=x>&lt;']
HALF = {"name": "shade", "factor": 0.5}
VERBS = ("run", "audit", "compare", "game", "regret", "screen", "replay")
TAGS = {
    "html",
    "head",
    "meta",
    "title",
    "style",
    "body",
    "main",
    "h1",
    "h2",
    "b",
    "p",
    "div",
    "span",
    "small",
}
TAGS |= {"table", "thead", "tbody", "tr", "th", "td", "pre", "figure", "img"}
# UCB1 shows a, then b, and nobody clicks, so that bids alone rank them in round 3. With the truth a wins
# it, and pays 0.6 sqrt(2) for its click in round 4. By bidding 0.5 it loses it, and pays 0.6 / sqrt(2).
BY_HAND = market(types=(1, 0.6), rows=["0001", "0000"], audit={"agents": ["a"], "bids": [0.5]})


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Each verb's result and folder, on a market whose names are markup, mathematics and formulas."""
    scenario = market(
        types=(0.8, 0.6, 0.5, 0.4),
        realizations=30,
        audit={"bids": 5, "search": 0, "max_samples": 100},
        compare={"agent": NAMES[0], "strategies": ["truthful", HALF]},
        game={"agents": NAMES[:2], "strategies": [HALF]},
        screen={"algorithm": "uniform", "epsilon": 0.1, "delta": 0.05},
    )
    for agent, name in zip(scenario["agents"], NAMES, strict=True):
        agent["name"] = name
    root, made = tmp_path_factory.mktemp("reports"), {}
    for verb in VERBS:
        source = root / "audit/witness-ex_post_ic.toml" if verb == "replay" else scenario
        made[verb] = getattr(truthlab, verb)(source, workers=1), root / verb
        made[verb][0].save(root / verb)
    return made


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.integration
def test_a_report_leads_with_its_answer_and_needs_no_other_file(saved, verb):
    folder = saved[verb][1]
    page = report(folder)
    assert next(attrs for tag, attrs, _ in page.elements if tag in ("p", "h2", "table")) == {
        "class": "answer"
    }
    assert {tag for tag, _, _ in page.elements} <= TAGS
    assert not any(word in page.texts("style")[0] for word in ("url(", "@import"))
    sources = [attrs["src"] for _, attrs, _ in page.elements if "src" in attrs]
    inside = {
        base64.b64decode(each.removeprefix("data:image/png;base64,"), validate=True) for each in sources
    }
    assert inside
    assert inside == {path.read_bytes() for path in folder.glob("*.png")}


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.integration
def test_a_report_says_how_to_get_the_same_result(saved, verb, tmp_path):
    result, folder = saved[verb]
    *_, command, scenario = report(folder).texts("pre")
    _, job, file, *_ = shlex.split(command)
    (tmp_path / file).write_text(scenario, encoding="utf-8")
    for source in (tmp_path / file, next(folder.glob("re*.json"))):
        assert getattr(truthlab, job)(source, workers=1).to_dict() == result.to_dict()


def test_an_audit_says_who_gains_how_much_and_shows_the_rounds(tmp_path):
    truthlab.audit(BY_HAND).save(tmp_path, plots=())
    page = report(tmp_path)
    assert page.texts("p")[:3] == [
        "Lying can pay: a gains 0.4243 on these rewards by bidding 0.5 when its true value is 1.",
        "The gain is 2.8 times its truthful utility, which is 0.1515.",
        "The gain is certain on that realization: it was played again, round by round.",
    ]
    assert page.texts("h2") == [
        "Claims and findings",
        "Each agent's best bid",
        "Plots",
        "The smallest witness found against ex_post_ic",
        "Round by round",
        "How to check the rounds",
        "The witness as a file",
        "Words",
        "How to reproduce this",
    ]
    assert "3 <- differs" in page.texts("span")
    assert not list(tmp_path.glob("*.png"))


@pytest.mark.parametrize(
    ("scenario", "answer"),
    [
        (market("explore_then_commit"), "No lie was found to pay. That is not a proof that none does."),
        (
            market("explore_then_commit", rounds=4, audit={"method": "exact"}),
            "No lie pays in any of the cases",
        ),
        (
            market(rounds=100, types=(0.9, 0.7), audit={"agents": ["a"], "bids": [0.65]}),
            "Lying pays: a gains",
        ),
    ],
)
@pytest.mark.integration
def test_an_audits_answer_is_as_strong_as_its_verdicts(scenario, answer):
    assert opening(truthlab.audit(scenario))[0].startswith(answer)


@pytest.mark.parametrize(
    ("factor", "compared", "played"),
    [
        (
            0.5,
            "Lying pays: a gains 0.4243 when it bids 0.5.",
            "All-truthful is no equilibrium: "
            "when all others tell the truth, a gains 0.4243 by shade(factor=0.5).",
        ),
        (
            0.99,
            "None of these strategies was shown to beat the truth for a.",
            "All-truthful is an equilibrium: none of these strategies beats the truth.",
        ),
    ],
)
def test_a_strategy_is_said_to_pay_only_if_it_does(factor, compared, played):
    strategies = {"strategies": [HALF | {"factor": factor}]}
    scenario = BY_HAND | {
        "compare": {"agent": "a", **strategies},
        "game": {"agents": ["a", "b"], **strategies},
    }
    for verb, answer in ((truthlab.compare, compared), (truthlab.game, played)):
        said = opening(verb(scenario))
        assert said[0] == answer
        assert not any("confidence" in sentence for sentence in said)  # nothing was sampled


def test_several_mechanisms_regrets_get_one_answer():
    # Each time that exploring shows b costs the gap in score, 0.8 x 1 - 0.1 x 0.
    # The 200 samples are equal, and one more could be off by 40 x 0.8, which gives the error.
    rules = [{"allocation": {"name": "explore_then_commit", "pulls": pulls}} for pulls in (10, 5)]
    scenario = market(types=(0.8, 0.1), rates=(1, 0), regret={"horizons": [20, 40], "mechanisms": rules})
    assert opening(truthlab.regret(scenario))[0] == (
        "At 40 rounds, mean regret runs from 4 ± 0.16 (explore_then_commit(pulls=5) with second_price) "
        "to 8 ± 0.16 (explore_then_commit(pulls=10) with second_price)."
    )


def test_numbers_and_options_read_plainly():
    assert sentences.estimate({"mean": -12313.2, "stderr": 632.0}) == "-12,313 ± 630"
    assert sentences.estimate({"mean": 6.4931, "stderr": 0.0372}) == "6.493 ± 0.037"
    assert sentences.part({"name": "rules.py:mine", "bonus": 0.0, "slots": [1.0]}) == "mine(bonus=0.0)"
    assert sentences.against_truth(1.0, -2.0) == "Beside that, the truthful utility is -2."


@pytest.mark.parametrize("verb", ["run", "audit", "compare", "game", "replay"])
def test_names_stay_text(saved, verb):
    result, folder = saved[verb]
    names = NAMES if verb in ("run", "audit", "replay") else NAMES[:1]
    figures = [figure for picture in plots.pictures(result.to_dict()) for _, figure in picture.pages()]
    drawn = [text for figure in figures for text in figure.findobj(Text) if "$x_1^$" in text.get_text()]
    assert drawn
    assert not any(text.get_parse_math() for text in drawn)
    for page in (report(folder), Page(result._repr_html_())):
        assert all(name in " ".join(page.texts("p", "span", "th")) for name in names)
    assert NAMES[0] in str(result)


def test_names_stay_text_on_the_terminal_in_tables_and_out_of_paths(saved):
    result, folder = saved["run"]
    assert all(name in str(result) for name in NAMES)
    assert list(result.frame()["name"]) == NAMES
    rows = csv.DictReader(io.StringIO((folder / "agents.csv").read_text()))
    assert [row["name"] for row in rows] == [*NAMES[:2], "'=1+1", NAMES[3]]
    assert {path.name for path in folder.parent.iterdir()} == set(VERBS)


def test_names_from_a_data_file_stay_text(tmp_path):
    names = ["@SUM(A1)", "+$a^$", "-<i>"]
    (tmp_path / "d.csv").write_text("who,right\n" + "".join(f"{name},1\n{name},0\n" for name in names))
    rewards = {"file": "d.csv", "agent": "who", "reward": "right"}
    agents = [{"name": "all", "from_file": True, "value": 0.5}]
    (tmp_path / "s.toml").write_text(tomli_w.dumps(market(rounds=2, agents=agents, rewards=rewards)))
    truthlab.run(tmp_path / "s.toml").save(tmp_path / "out", plots="svg")
    assert set(names) <= set(report(tmp_path / "out").texts("span"))
    rows = csv.DictReader(io.StringIO((tmp_path / "out/agents.csv").read_text()))
    assert [row["name"] for row in rows] == [f"'{name}" for name in names]
    assert ElementTree.parse(tmp_path / "out/agents.svg").getroot().tag.endswith("svg")


def test_the_opening_points_to_doubts_about_the_data(tmp_path):
    (tmp_path / "d.csv").write_text("who,click\na,1\nb,0\n")
    rewards = {"file": str(tmp_path / "d.csv"), "agent": "who", "reward": "click"}
    scenario = market(rounds=1, agents=[{"name": "all", "from_file": True, "value": 0.5}], rewards=rewards)
    said = shown(truthlab.run(scenario)).texts("p", "h2")
    assert "What was read" in said[said.index("The market") - 1]


def test_the_command_line_writes_latex_and_needs_a_folder_for_it(tmp_path):
    (tmp_path / "s.toml").write_text(tomli_w.dumps(BY_HAND))
    command = ["replay", str(tmp_path / "s.toml"), "--latex", "--plots", "none"]
    assert "add --out" in str(CliRunner().invoke(app, command).exception)
    assert CliRunner().invoke(app, [*command, "--out", str(tmp_path)]).exit_code == 0
    assert "a gains 0.4243" in (tmp_path / "replay.tex").read_text()


def test_plots_come_in_each_format_with_equal_bytes_each_time(saved, tmp_path):
    result = saved["screen"][0]
    first, second = (
        {path.name: path.read_bytes() for path in result.save(tmp_path / name, "SVG, pdf")} for name in "ab"
    )
    assert first == second
    assert {name for name in first if name.startswith("screening")} == {"screening.svg", "screening.pdf"}
    assert first["screening.pdf"].startswith(b"%PDF")
    assert b"/Type3" not in first["screening.pdf"]
    with pytest.raises(truthlab.ScenarioError, match="'jpg' is no plot format"):
        result.save(tmp_path / "c", "jpg")
    assert not (tmp_path / "c").exists()


@pytest.mark.parametrize("verb", VERBS)
def test_a_notebook_gets_tables_frames_and_its_own_axes(saved, verb):
    result, folder = saved[verb]
    assert Page(result._repr_html_()).texts("th")
    for path in folder.glob("*.csv"):
        header, *rows = csv.reader(io.StringIO(path.read_text()))
        assert (list(result.frame(path.stem)), len(result.frame(path.stem))) == (header, len(rows))
    axes = Figure().add_subplot()
    assert result.plot(ax=axes) is axes
    assert axes.has_data()


def test_a_panel_is_chosen_by_name(saved):
    result = saved["audit"][0]
    axes = result.plot(f"gains:{NAMES[2]}", Figure().add_subplot())
    lines = {line.get_label(): line for line in axes.lines}
    assert list(lines["true value"].get_xdata()) == [0.5, 0.5]
    assert {0, 0.25, 0.5, 0.75, 1} == set(lines["mean gain"].get_xdata())
    assert len({line.get_linestyle() for label, line in lines.items() if label[0] != "_"}) == 3  # in grey too
    for method, name, cure in ((result.plot, "gain", "gains"), (result.frame, "verdict", "verdicts")):
        with pytest.raises(truthlab.ScenarioError, match=f"did you mean '{cure}'"):
            method(name)


def test_a_plugin_with_a_private_name_is_in_the_legend(saved):
    result = saved["regret"][0].to_dict()
    result["series"][0]["mechanism"]["allocation"] = {"name": "rules.py:_mine"}
    legend = plots.draw(result, None, Figure().add_subplot()).get_legend()
    assert any(text.get_text().strip().startswith("_mine with") for text in legend.get_texts())


def test_fifty_agents_names_do_not_overlap():
    agents = [{"name": "advertiser", "count": 50, "value": {"uniform": [0.2, 0.9]}, "rate": 0.5}]
    result = truthlab.run(market(rounds=60, realizations=5, agents=agents)).to_dict()
    ((_, figure),) = next(each for each in plots.pictures(result) if each.name == "agents").pages()
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert len(boxes) == 50
    assert all(box.count_overlaps(boxes) == 1 and box.x0 >= 0 for box in boxes)


@pytest.fixture(scope="module")
def editor():
    schema = json.loads(json.dumps(json_schema(), allow_nan=False))
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_schema_holds_without_the_keywords_that_taplo_skips():
    text = json.dumps(json_schema()).replace("prefixItems", "unread").replace("dependentRequired", "unread")
    older = Draft7Validator(json.loads(text))
    assert older.is_valid(market(bid_range=[0, 2]))
    assert not older.is_valid(market(bid_range=[0, "two"]))
    assert not older.is_valid({key: value for key, value in market().items() if key != "rounds"})


def test_the_schema_accepts_every_scenario_that_is_shipped_or_written(editor, saved):
    written = [*saved["audit"][1].glob("*.toml"), ROOT / "src/truthlab/cli/starters/scenario.toml"]
    for path in (*bundled().values(), *(ROOT / "docs").rglob("*.toml"), *written):
        errors = editor.iter_errors(tomllib.loads(path.read_text(encoding="utf-8")))
        assert [error.message for error in errors] == [], path
    assert editor.is_valid(market({"name": "rules.py:mine", "bonus": 2}))


@pytest.mark.parametrize(
    "scenario",
    [
        market(round=5),
        market(rounds=0),
        market(rounds=2.5),
        market(market="stocks"),
        market(agents=[]),
        market(agents=[{"value": 0.5, "rate": 0.5}]),
        market(types=("high", 0.5)),
        market(types=({"uniform": [0.5]}, 0.5)),
        market(types=({}, 0.5)),
        market(types=({"uniform": [0, 1], "beta": [1, 1]}, 0.5)),
        market(bid_range=[-1, 1]),
        market({"name": "ucb1", "clok": "horizon"}),
        market({"name": "ucb1", "clock": "wall"}),
        market("ucb1", {"name": "resampling", "mu": 1}),
        market({"name": "capped_ucb"}),
        market(rewards={"distribution": "cauchy"}),
        market(audit={"confidence": 95}),
        market(audit={"bids": "some"}),
        market(audit={"bids": 1}),
        market(compare={"agent": "a", "strategies": [{"name": "shade", "by": 0.5}]}),
        market(sweep={"rounds": 5}),
        {key: value for key, value in market().items() if key != "rounds"},
    ],
)
def test_the_schema_refuses_what_loading_refuses(editor, scenario):
    assert not editor.is_valid(scenario)
    with pytest.raises(truthlab.ScenarioError):
        truthlab.load(scenario)


def test_the_schema_describes_every_key(editor):
    tables = {"": editor.schema, **editor.schema["$defs"]}
    keys = [(name, *item) for name, table in tables.items() for item in table.get("properties", {}).items()]
    assert [(name, key) for name, key, entry in keys if "description" not in entry] == []
