"""Record what each test depends on, and select the tests that matter."""

PIN_MARKER = "qomino_always"
