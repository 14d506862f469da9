"""Why a check did not pass: clues as data, found only when asked for, and their words."""
