"""Read a Python file as selection sees it."""
