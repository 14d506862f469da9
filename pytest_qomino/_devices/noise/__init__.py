"""The errors that a device states, and what they say of a compiled circuit."""
