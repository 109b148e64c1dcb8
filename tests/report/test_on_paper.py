"""Every kind of report, with awkward names: printed, on a phone, and as LaTeX."""

import re
import shutil
import subprocess
import unicodedata
from collections import Counter

import pytest
from matplotlib.font_manager import findSystemFonts

import truthlab
from tests.browser import LAPTOP, PHONE, browser, page  # noqa: F401
from tests.helpers import market
from tests.report.pages import report
from truthlab.report import latex, plots
from truthlab.report.blocks import Cell, Sentence, Tabular
from truthlab.report.plots import names

STEMS = [
    "InternationalConsolidatedAdvertisingHoldings_{:02}_SpringCampaignForMobileDevices",
    "北京市朝阳区国际广告传媒股份有限公司第{:02}分公司春季推广活动移动端专用账户",
    "Рекламное агентство полного цикла, филиал {:02} & партнёры 100% #1",
    "משרד הפרסום הבינלאומי המאוחד {:02} סניף הצפון",
    "[Zoë's] ε-greedy $x_{:02}^$ <b>{{~}} \\ Łódź ą€",
]
NAMES = [STEMS[n % 5].format(n) for n in range(40)]
HALF = {"name": "shade", "factor": 0.5}
KINDS = ("run", "audit", "compare", "game", "regret", "screen", "replay")
KINDS += ("run-sweep", "audit-sweep", "compare-sweep")
A4 = {"width": 680, "height": 1000}  # within its margins
# Every cell's text lies within its own cell and within the page, and nothing scrolls sideways.
CUT_OFF = """() => [...document.querySelectorAll('th, td, p, h1, h2, pre')].filter(cell => {
    if (!cell.textContent || (cell.tagName == 'TH' && !cell.checkVisibility())) return false;
    const text = document.createRange();
    text.selectNodeContents(cell);
    const own = cell.getBoundingClientRect(), box = text.getBoundingClientRect();
    const labelled = cell.tagName != 'TD' || cell.closest('table').tHead.checkVisibility()
        || getComputedStyle(cell, '::before').content != 'none';
    return !(labelled && box.width > 0 && own.left >= 0 && own.right <= innerWidth
        && (cell.tagName == 'PRE' ? cell.scrollWidth <= cell.clientWidth : box.right <= own.right + 1));
}).map(cell => cell.textContent)"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    agents = [{"name": name, "value": 0.9 - 0.01 * n, "rate": 0.6 - 0.01 * n} for n, name in enumerate(NAMES)]
    few = {"agents": NAMES[:2], "bids": 3, "search": 0, "max_samples": 8, "properties": "stochastic_ic"}
    scenario = market(
        rounds=90,
        realizations=4,
        agents=agents,
        audit=few,
        compare={"agent": NAMES[0], "partners": NAMES[1:8], "strategies": ["truthful", HALF]},
        game={"agents": NAMES[:4], "strategies": [HALF]},
        regret={"horizons": [50, 90], "audit": True},
        screen={"algorithm": "uniform", "epsilon": 0.1, "delta": 0.05},
    )
    scenario["mechanism"]["label"] = NAMES[1]
    sweep = {"sweep": {"rounds": [50, 60], "agents.0.rate": [0.5], "label": NAMES[2:4]}}
    own = {
        "run": {"agents": [agent | {"budget": 2} for agent in agents]},
        "audit": {"audit": few | {"agents": NAMES, "properties": "ex_post_ic"}},
    }
    root, made = tmp_path_factory.mktemp("reports"), {}
    for kind in KINDS:
        verb, _, swept = kind.partition("-")
        source = scenario | (sweep if swept else own.get(verb, {}))
        source = root / "audit/witness-ex_post_ic.toml" if verb == "replay" else source
        made[kind] = getattr(truthlab, verb)(source, workers=1), root / kind
        made[kind][0].save(root / kind, plots=(), latex=True)
    return made


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on the path")


def typeset(file):
    """What pdfLaTeX prints, which has to succeed."""
    command = [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", file.name]
    done = subprocess.run(
        command, cwd=file.parent, capture_output=True, text=True, errors="replace", check=False
    )
    assert done.returncode == 0, done.stdout[-1500:]
    return done.stdout


def text_of(pdf):
    command = [program("pdftotext"), "-raw", "-enc", "UTF-8", pdf, "-"]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode()


def squeezed(text):
    """Without what lines break at. A PDF holds right-to-left words in the order in which they are seen."""
    return re.sub(r"[\s\u0590-\u05ff\u202a-\u202e]", "", unicodedata.normalize("NFKC", text))


@pytest.mark.integration
@pytest.mark.parametrize("kind", KINDS)
def test_every_cell_is_there_on_a_phone_and_on_paper(saved, kind, page):  # noqa: F811
    file = next(saved[kind][1].glob("*.html"))
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    for media, size in (("screen", PHONE), ("screen", LAPTOP), ("print", A4)):
        page.emulate_media(media=media)
        page.set_viewport_size(size)
        assert page.evaluate(CUT_OFF) == [], (media, size)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
    assert all(image.evaluate("image => image.naturalWidth") for image in page.locator("img").all())
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]

    page.pdf(path=file.with_suffix(".pdf"), format="A4")
    text = text_of(file.with_suffix(".pdf"))
    printed, cells = squeezed(text), page.locator("td span, td small, pre").all_text_contents()
    assert len(cells) > 5
    turned = [cell for cell in cells if re.search("[\u0590-\u05ff]", cell)]
    wanted = Counter(squeezed(cell) for cell in cells if cell not in turned)
    assert [cell for cell, count in wanted.items() if printed.count(cell) < count] == []
    assert not Counter(re.sub(r"\s", "", "".join(turned))) - Counter(text)
    assert f"truthlab{saved[kind][0].to_dict()['verb']}scenario.toml" in printed


@pytest.mark.integration
def test_a_right_to_left_name_leaves_its_sentence_in_order(page):  # noqa: F811
    scenario = market(
        types=(1, 0.6, 0.1), rows=["0001", "0000", "0000"], audit={"agents": ["a"], "bids": [0.5]}
    )
    scenario["compare"] = {"agent": "שלום", "partners": ["مرحبا"], "strategies": [HALF]}
    scenario["agents"][1]["name"], scenario["agents"][2]["name"] = "שלום", "مرحبا"
    page.set_content(truthlab.compare(scenario, engine="mesa")._repr_html_())
    first, second = (each.bounding_box() for each in page.locator(".answer bdi").all())
    assert first["x"] + first["width"] < second["x"]


@pytest.mark.integration
@pytest.mark.parametrize("kind", KINDS)
def test_the_latex_compiles_and_keeps_within_the_page(saved, kind):
    folder = saved[kind][1]
    files = sorted(folder.glob("*.tex"))
    assert len(files) == 1 + (kind == "audit")
    printed = ""
    for file in files:
        assert not re.findall(r"Overfull .*", typeset(file))
        printed += text_of(file.with_name(file.stem + ".pdf")).replace("\N{MINUS SIGN}", "-")
    numbers = [text for text in report(folder).texts("span") if re.fullmatch(r"-?[\d.,]+", text)]
    assert numbers
    assert set(numbers) <= set(printed.split())


def test_latex_keeps_text_as_text():
    assert latex.escaped(r"a_b & 5% \input{x} -- é ε -1") == (
        r"a\_b \& 5\% \textbackslash{}input\{x\} -{}- é $\varepsilon$ $-$1"
    )
    written = latex.document("东", [Sentence("北京_1 gains")], ["a", "北京_1"]).decode()
    assert r"\nonlatin{东}{U+4E1C}" in written
    assert r"\nonlatin{北京\_1}{agent~\#2} gains" in written


def test_a_latex_table_can_be_pasted():
    name, verdict = "Dąbrowski€_InternationalHoldings", Cell("not_found", tone="not_found")
    table = Tabular(("agent", "claim", "note", "verdict"), [[name, "-", "", verdict]])
    lines = latex.document("title", [table], [name]).decode().splitlines()
    assert r"agent & verdict \tabularnewline" in lines
    assert r"Dąbrowski€\_InternationalHoldings & not found \tabularnewline" in lines


def test_a_total_stands_only_in_the_part_of_a_table_that_has_its_figure():
    wide = "1" * 50
    table = Tabular(list("wxyz"), [["a", wide, wide, wide], ["total", "", "", "7"], ["no figures"]])
    lines = latex.document("title", [table], []).decode().splitlines()
    assert [line for line in lines if line.startswith("total")] == [r"total & 7 \tabularnewline"]
    assert sum(line.startswith("no figures") for line in lines) == 3


@pytest.mark.integration
def test_pdflatex_knows_every_character_that_is_left_as_it_is(tmp_path):
    kept = [char for char in map(chr, range(0x20, 0x2300)) if not latex.UNPRINTABLE.match(char)]
    assert {"ą", "€", "Ω"} <= set(kept)
    (tmp_path / "a.tex").write_bytes(
        latex.document("title", [Sentence(" ".join(filter(str.isprintable, kept)))], [])
    )
    assert "Output written" in typeset(tmp_path / "a.tex")


@pytest.mark.integration
def test_a_long_word_is_hyphenated_on_any_line_of_a_cell(tmp_path):
    cell = "a\nInternationalConsolidatedAdvertisingHoldings"
    (tmp_path / "a.tex").write_bytes(latex.document("title", [Tabular(list("wxyz"), [[cell] * 4])], []))
    assert not re.findall(r"Overfull .*", typeset(tmp_path / "a.tex"))


@pytest.mark.integration
def test_a_number_stays_on_one_line(page):  # noqa: F811
    # Known rates give a every round, and so 3 clicks at its bid, which is 1e-5 below its value.
    scenario = market("known_rates", "first_price", rows=["1011", "1111"])
    scenario["compare"] = {"agent": "a", "strategies": [{"name": "fixed", "bid": 0.79999}]}
    page.set_content(truthlab.compare(scenario, engine="mesa")._repr_html_())
    lines = """() => [...document.querySelectorAll('.answer, td')].flatMap(cell => {
        const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), found = [];
        while (texts.nextNode()) for (const each of texts.currentNode.data.matchAll(/3e-05/g)) {
            const range = document.createRange();
            range.setStart(texts.currentNode, each.index);
            range.setEnd(texts.currentNode, each.index + 5);
            found.push(range.getClientRects().length);
        }
        return found;
    })"""
    for width in range(200, 700, 10):
        page.set_viewport_size({"width": width, "height": 800})
        assert set(page.evaluate(lines)) == {1}, width


@pytest.mark.integration
@pytest.mark.parametrize("kind", ["run", "regret", "replay"])
def test_plots_have_distinct_names_with_no_boxes_and_nothing_clipped(saved, kind, recwarn):
    for picture in plots.pictures(saved[kind][0].to_dict()):
        _, figure = next(picture.pages())
        figure.draw_without_rendering()
        drawn = figure.get_tightbbox()
        assert min(drawn.x0, drawn.y0, *(figure.get_size_inches() - drawn.max)) > -0.01, picture.name
        if picture.name == "agents":
            assert len({label.get_text() for label in figure.axes[0].get_yticklabels()}) == 40
    if any("CJK" in file for file in findSystemFonts()):
        assert [str(each.message) for each in recwarn if "Glyph" in str(each.message)] == []


def test_names_that_differ_only_in_the_middle_keep_that_part():
    for width in (18, names.NARROW, names.WIDE):
        labels = names.labels(NAMES, width)
        assert all(f"{n:02}" in labels[NAMES[n]] for n in range(0, 40, 5))
        assert len(set(labels.values())) == 40


def test_a_name_that_no_font_has_is_known_by_its_place():
    assert names.labels(["a", "\U0010fff0", "\U0010fff1"]) == {
        "a": "a",
        "\U0010fff0": "#2",
        "\U0010fff1": "#3",
    }
