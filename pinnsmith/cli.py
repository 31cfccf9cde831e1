"""The command line. Each command is one function in `commands/`, which imports what is heavy only when it runs."""

import sys

import typer

from pinnsmith.commands.check import check
from solvers.errors import InputError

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
    try:
        app(prog_name="pinnsmith")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
