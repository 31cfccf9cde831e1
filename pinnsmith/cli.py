"""The command line. Each command is one function in `commands/`, which imports what is heavy only when it runs."""

import typer

from pinnsmith.commands.check import check
from solvers.exits import exit_on_bad_input

app = typer.Typer(
    help="Solve differential equations with physics-informed neural networks, and learn how right the answer is.",
    epilog="Example: pinnsmith solve burgers --out result",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _commands() -> None:
    pass


app.command()(check)


def main() -> None:
    with exit_on_bad_input():
        app(prog_name="pinnsmith")
