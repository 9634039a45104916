"""Building the C parts, running the programs that use them, and naming places in those programs."""
