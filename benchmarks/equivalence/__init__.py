"""Wide circuits against their transpiled forms."""
