"""The project's calls that add to a circuit, and the slips that people make in them."""
