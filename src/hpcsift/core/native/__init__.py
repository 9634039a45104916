"""Building the C parts, and running the programs that use them."""
