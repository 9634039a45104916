"""Which configuration to use."""
