"""The three reasons for which a program is not read."""


class Refusal(Exception):
    """The innermost statement sets `line`."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class Invalid(Refusal):
    """The program breaks a rule of the language."""


class Lacking(Refusal):
    """The program uses a feature that we cannot read. The message names the feature."""


class Ambiguous(Refusal):
    """Tools disagree on what the program means. The message ends with a way to say it plainly."""
