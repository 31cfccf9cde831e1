"""The one error type for bad input."""


class InputError(Exception):
    """Something the user can mend: says which file, where in it, why, and what to try."""

    def __init__(self, cause: str, file: object = None, key: str | None = None, hint: str | None = None) -> None:
        super().__init__(cause, file, key, hint)
        self.cause, self.file, self.key, self.hint = cause, file, key, hint

    def __str__(self) -> str:
        message = ": ".join(str(part) for part in (self.file, self.key, self.cause) if part)
        return f"{message.rstrip('.')}. {self.hint}" if self.hint else message
