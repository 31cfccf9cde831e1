import sys

import typer

from solvers.errors import InputError
from study.report.command import report

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command(context_settings={"help_option_names": ["-h", "--help"]})(report)

if __name__ == "__main__":
    try:
        app(prog_name="python -m study.report")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
