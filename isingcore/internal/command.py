"""How both commands end when they cannot finish."""

import os
import sys
from collections.abc import Callable

from isingcore.internal.errors import UsageError
from isingcore.internal.packages import naming_packages


def exit_code_of(program: str, work: Callable[[], int]) -> int:
    """Return the code of `work`; or 2 for bad input or no memory, 130 after Ctrl-C, 141 for a closed pipe."""
    try:
        with naming_packages():
            code = work()
        sys.stdout.flush()
        return code
    except UsageError as error:
        message = str(error)
    except KeyboardInterrupt:
        print(f"{program}: interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the last flush would fail too.
        return 141
    except (MemoryError, ImportError, OSError) as error:
        if not (cause := _lack_of_memory(error)):
            raise
        message = (
            f"Memory ran out ({cause}). Give this process more (see ulimit, or the container's limit), "
            "or ask for less: fewer qubits, runs or tests."
        )
    print(f"{program}: error: {message}", file=sys.stderr)
    return 2


def _lack_of_memory(error: BaseException | None) -> str | None:
    """Under a cap, loading a library can be what fails, and its package may wrap that error in another."""
    while error is not None:
        if isinstance(error, MemoryError):
            return str(error).rstrip(".") or "an allocation failed"
        if any(words in str(error) for words in ("failed to map segment", "annot allocate memory")):
            return "a library could not be loaded"
        error = error.__cause__ or error.__context__
    return None
