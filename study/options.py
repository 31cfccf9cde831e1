"""The options by which every command names a study. Loads nothing heavy."""

from typing import Annotated

import typer

Study = Annotated[str | None, typer.Option(metavar="NAME", help="The study; needless where only one is stored.")]
_STORAGE = "A SQLite file, or a PostgreSQL URL or libpq string. Else PINNSMITH_STORAGE, else pinnsmith.db."
Storage = Annotated[str | None, typer.Option(metavar="URL", help=_STORAGE)]
