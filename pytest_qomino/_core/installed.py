"""Tell a package's installed files from the project's own."""

from pathlib import PurePath

INSTALLED = frozenset({"site-packages", "dist-packages"})


def is_installed(file: str | PurePath) -> bool:
    """Tell whether `file` lies in a folder into which packages are installed."""
    return not INSTALLED.isdisjoint(PurePath(file).parts)
