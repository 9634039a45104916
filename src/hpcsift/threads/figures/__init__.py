"""The figures of `threads`, drawn from its result."""
