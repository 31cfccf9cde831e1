"""The command line. Each command is one function in `commands/`, which imports what is heavy only when it runs."""

import typer

from pinnsmith.commands.best import best
from pinnsmith.commands.check import check
from pinnsmith.commands.cluster import cluster
from pinnsmith.commands.compare import compare
from pinnsmith.commands.dashboard import dashboard
from pinnsmith.commands.export import export
from pinnsmith.commands.init import init
from pinnsmith.commands.landscape import landscape
from pinnsmith.commands.predict import predict
from pinnsmith.commands.problems import problems
from pinnsmith.commands.report import report
from pinnsmith.commands.search import search
from pinnsmith.commands.solve import solve
from pinnsmith.commands.studies import studies
from pinnsmith.commands.sweep import sweep
from solvers.exits import run_program

app = typer.Typer(
    help="Solve differential equations with physics-informed neural networks, and learn how right the answer is.",
    epilog="Example: pinnsmith solve burgers --out result",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

app.command()(init)
app.command()(problems)
app.command()(check)
app.command()(solve)
app.command()(predict)
app.command()(export)
app.command()(sweep)
app.command()(search)
app.command()(best)
app.command()(compare)
app.command()(landscape)
app.command()(studies)
app.command()(report)
app.command()(dashboard)
app.add_typer(cluster, name="cluster")


def main() -> None:
    run_program(app, "pinnsmith")
