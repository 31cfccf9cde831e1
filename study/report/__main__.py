import typer

from solvers.exits import run_program
from study.report.command import report

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command(context_settings={"help_option_names": ["-h", "--help"]})(report)

if __name__ == "__main__":
    run_program(app, "python -m study.report")
