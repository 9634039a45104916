"""The machine that a trace is laid on: its nodes, its caches and its speed."""
