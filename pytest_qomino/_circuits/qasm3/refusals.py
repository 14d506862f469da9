"""The three reasons for which a program is not read."""


class ProgramRefusal(Exception):
    """The innermost statement sets `line`."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class Invalid(ProgramRefusal):
    """The program breaks a rule of the language."""


class Lacking(ProgramRefusal):
    """The program uses a feature that we cannot read. The message names the feature."""


class Ambiguous(ProgramRefusal):
    """Tools disagree on what the program means. The message ends with a way to say it plainly."""
