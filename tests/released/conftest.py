"""What release 0.1.0 (commit 349c22e) offered and stored. Never write these files anew: add others."""

import shutil
from pathlib import Path

import pytest

collect_ignore = ["stored"]
STORED = Path(__file__).with_name("stored")


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Copy one folder of `stored/` to the working folder."""
    monkeypatch.chdir(tmp_path)
    return lambda name: shutil.copytree(STORED / name, tmp_path, dirs_exist_ok=True)
