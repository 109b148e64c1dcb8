"""The commands and their arguments."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from truthlab.api import verbs
from truthlab.api.results import Result
from truthlab.cli import display, listing, starters
from truthlab.mechanisms.parts import spelled_plainly
from truthlab.report import requirements
from truthlab.scenarios.loading import load, load_screening

app = typer.Typer(
    help="Can a participant gain by lying to this learning auction?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Source = Annotated[str, typer.Argument(metavar="SCENARIO", help="A path, or a bundled name.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write the result, tables and plots here.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a key of the scenario.")
]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Cores to use; all by default.")]
Engine = Annotated[str, typer.Option(metavar="auto|mesa|compiled", help="The driver to play on.")]


def _add_job(verb: Callable[..., Result], summary: str, read: Callable[..., Any] = load) -> None:
    @app.command(verb.__name__, help=summary)
    def command(
        scenario: Source,
        out: Out = None,
        as_json: Json = False,
        settings: Settings = None,
        workers: Workers = None,
        engine: Engine = "auto",
    ) -> None:
        display.check_writable(out)
        with display.working():
            result = verb(read(scenario, settings or ()), workers=workers, engine=spelled_plainly(engine))
        display.deliver(result, out, as_json)


_add_job(verbs.run, "Play a scenario: payoffs, welfare, revenue, regret.")


@app.command()
def audit(
    scenario: Source,
    out: Out = None,
    as_json: Json = False,
    settings: Settings = None,
    workers: Workers = None,
    engine: Engine = "auto",
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="PROPERTY,...", help="Exit with 1 if any is violated or not applicable."),
    ] = None,
) -> None:
    """Look for lies that pay: verdicts, witnesses, deviation-gain plots."""
    required = requirements.parse(require) if require else []
    display.check_writable(out)
    with display.working():
        loaded = requirements.including(load(scenario, settings or ()), required)
        result = verbs.audit(loaded, workers=workers, engine=spelled_plainly(engine))
    display.deliver(result, out, as_json)
    verdicts = result.to_dict()["verdicts"]
    if unmet := requirements.unmet(verdicts, required):
        failures = ", ".join(f"{name} is {verdicts[name]['status']}" for name in unmet)
        print(f"truthlab: required, but {failures}", file=sys.stderr)
        raise typer.Exit(1)


_add_job(verbs.compare, "Compare the payoffs of strategies, each paired with the truth.")
_add_job(verbs.game, "Play every profile over a set of strategies, and find the equilibria.")
_add_job(verbs.regret, "Measure how regret grows with the number of rounds.")
_add_job(verbs.screen, "Find a near-best arm, paying per reward.", load_screening)
_add_job(verbs.replay, "Play a witness in the Mesa model, truth beside lie, round by round.")


@app.command("list")
def list_built_ins() -> None:
    """Show the built-in rules, payments, strategies and scenarios."""
    listing.show(display.console())


@app.command()
def claims(
    rules: Annotated[list[str] | None, typer.Argument(help="Allocation rules; all by default.")] = None,
    workers: Workers = None,
) -> None:
    """Audit the built-in mechanisms, and print their claims beside the findings, in Markdown."""
    with display.working():
        page = verbs.claims_page(rules, workers)
    print(page, end="")


@app.command()
def new(
    kind: Annotated[str, typer.Argument(help=f"One of {', '.join(starters.KINDS)}.")] = "scenario",
    path: Annotated[
        Path | None, typer.Argument(help="The file to write; named after the kind by default.")
    ] = None,
) -> None:
    """Write a starter scenario, or a plug-in with a scenario that uses it."""
    files = starters.write(kind, path)
    print(f"Wrote {' and '.join(map(str, files))}. Try: truthlab audit {shlex.quote(str(files[-1]))}")
