"""The page, drawn from a `Viewer`. Names go into text nodes only, never into Markdown or HTML."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import solara
import solara.lab

from truthlab.dashboard import plots, words
from truthlab.dashboard.menu import Offer, number
from truthlab.dashboard.twins import Twins
from truthlab.dashboard.viewer import Viewer

app: Any = None  # `serve` puts a `Dashboard` here, because Solara finds a page by name
STYLE = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
TITLE = "truthlab: does the lie pay?"
Act = Callable[..., None]  # calls a method of the viewer, and draws the page again


@solara.component
def Layout(children: list[Any]) -> None:
    """Solara finds this by name too. Its own has a drawer and a bar, which crowd a phone."""
    solara.Div(children, classes=["page"])


@solara.component_vue("ticker.vue")
def Ticker(frame: int, event_tick: Callable[[Any], None]) -> None:
    """Calls back once for each new `frame` but 0. The browser keeps time, so no thread shares the viewer."""


@solara.component
def Dashboard(menu: dict[str, Offer]) -> None:
    viewer = solara.use_memo(lambda: Viewer(menu), [])
    frame, set_frame = solara.use_state(1)

    def act(method: Callable[..., None], *arguments: Any, **keywords: Any) -> None:
        method(viewer, *arguments, **keywords)
        set_frame(lambda last: last + 1)

    solara.Title(TITLE)
    solara.Style(STYLE)
    Ticker(frame=frame if viewer.is_moving else 0, event_tick=lambda _: act(Viewer.advance))
    _tag("header", _tag("h1", TITLE), _tag("label", "Theme", solara.lab.ThemeToggle()))
    _choices(viewer, act)
    _buttons(viewer, act)
    _result(viewer)


@solara.component
def Field(label: str, text: str, on_text: Callable[[str], None]) -> None:
    draft = solara.use_reactive(text)  # or each frame of a play would undo what is being typed
    field = solara.v.TextField(label=label, v_model=draft.value, on_v_model=draft.set)
    # The event brings the whole text. The draft can be keystrokes behind while the markets are stepping.
    solara.v.use_event(field, "change", lambda _widget, _event, typed: on_text(typed))


@solara.component
def Slider(lo: float, hi: float, bid: float, on_bid: Callable[[str], None]) -> None:
    bid, step = min(bid, hi) if bid > lo else lo, (hi - lo) / 100

    def notch(place: float) -> float:
        return float(f"{lo + step * round((place - lo) / step):.12g}")

    # The thumb can rest only on a step, so a typed bid between two notches gets finer ones.
    fine = float(f"{step if notch(bid) == bid else step / 1e4:.12g}")
    draft = solara.use_reactive(bid)
    slider = solara.v.Slider(
        label="Bid", v_model=draft.value, on_v_model=draft.set, min=lo, max=hi, step=fine, thumb_label=True
    )
    # On release only: each new bid replays both markets.
    solara.v.use_event(slider, "change", lambda _widget, _event, new: on_bid(str(notch(new))))


@solara.component
def Markets(twins: Twins, round: int) -> None:
    """It is drawn again only for other twins or another round."""
    head, *body = words.ledger(twins)
    agents, pictures = plots.draw(twins)
    with solara.Div(classes=["markets"]):
        with solara.Div():
            _tag("table", _row("th", head), *(_row("td", cells) for cells in body))
            keys = (_key(twins.scenario.names[i], line) for i, line in zip(agents, plots.LINES, strict=False))
            _tag("ul", *keys, class_="legend")
        with solara.Div(classes=["plots"]):
            for title, svg in pictures.items():
                _tag("figure", _tag("figcaption", title), solara.HTML(unsafe_innerHTML=svg))


def _choices(viewer: Viewer, act: Act) -> None:
    offer, choice, market = viewer.offer, viewer.choice, viewer.offer.scenario.market

    def changing(control: str) -> Callable[[Any], None]:
        return lambda new: act(Viewer.change, **{control: str(new)})

    with solara.Div(classes=["choices"]):
        solara.Select("Scenario", list(viewer.menu), viewer.name, lambda new: act(Viewer.pick, new))
        solara.Select("Who lies", offer.scenario.names, choice.agent, changing("agent"))
        solara.Select("Allocation rule", list(offer.rules), choice.allocation, changing("allocation"))
        solara.Select("Payment", list(offer.payments(choice.allocation)), choice.payment, changing("payment"))
        Field("Bid", choice.bid, changing("bid"))
        Field("Realization", choice.realization, changing("realization"))
        # A slider that is used again clamps the next scenario's bid to the last one's range.
        Slider(market.lo, market.hi, number(choice.bid), changing("bid")).key(f"slider {viewer.name}")


def _buttons(viewer: Viewer, act: Act) -> None:
    with solara.Div(classes=["buttons"]):
        for label, method, is_enabled in (
            ("Step", Viewer.step, viewer.can_step),
            ("Pause", Viewer.pause, True) if viewer.is_moving else ("Play", Viewer.play, not viewer.problem),
            ("To the end", Viewer.finish, viewer.can_step),
            ("Reset", Viewer.reset, True),
        ):
            solara.Button(label, lambda method=method: act(method), color="primary", disabled=not is_enabled)


def _result(viewer: Viewer) -> None:
    """Every line is always there, if empty, because a widget that is used again keeps its first tag."""
    twins, offer = viewer.twins, viewer.offer
    with solara.Div(classes=["result"]):
        _tag("p", viewer.notice, class_="notice")
        _tag("p", viewer.problem, class_="problem", attributes={"role": "alert"})
        _tag("h2", words.headline(twins) if twins else "")
        _tag("p", words.standing(offer, viewer.choice, twins) if twins else "")
        _tag("p", " ".join(words.notes(offer, twins)) if twins else "")
        if twins and twins.round:
            Markets(twins, twins.round)


def _key(name: str, line: dict[str, Any]) -> Any:
    dashes = {"-": "solid", "--": "dashed"}.get(line["linestyle"], "dotted")
    return _tag("li", _tag("span", style_=f"border-top: 3px {dashes} {line['color']}"), words.name(name))


def _row(tag: str, cells: list[str]) -> Any:
    return _tag("tr", *(_tag(tag, cell) for cell in cells))


def _tag(tag: str, *children: Any, **attributes: Any) -> Any:
    return solara.v.Html(tag=tag, children=list(children), **attributes)
