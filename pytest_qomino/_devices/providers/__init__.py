"""The user's own backends and primitives, and each provider's rules and jobs."""
