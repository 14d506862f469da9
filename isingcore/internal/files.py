"""Read text, and replace files so that none is ever left half-written."""

import os
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from isingcore.internal.errors import UsageError

PathLike = str | os.PathLike[str]


def read_text(path: PathLike) -> str:
    """Return the text of a UTF-8 file."""
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{path} is not UTF-8 text (see byte {error.start}). Save it with the encoding UTF-8; "
            'spreadsheets call that "CSV UTF-8".'
        ) from None


def write_atomically(files: Mapping[Path, str | bytes]) -> None:
    """Write each content to its path, making folders as needed; text is written as UTF-8.

    All contents reach the disk under temporary names before the first file is replaced, so a full disk
    changes nothing, and a kill leaves each file whole: old or new.
    """
    staged: dict[Path, Path] = {}
    path = Path()
    try:
        for path, content in files.items():
            if path.is_dir():
                raise UsageError(f"Cannot write {path}: it is a folder. Move it or choose another path.")
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".{uuid.uuid4().hex}.tmp")
            with staged[path].open("xb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Choose another path.") from None
    finally:
        for temporary in staged.values():
            with suppress(OSError):
                temporary.unlink()
