"""Files and circuits that people have."""
