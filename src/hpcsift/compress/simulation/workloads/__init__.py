"""The programs that are simulated."""
