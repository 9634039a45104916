"""From raw readings to joules that are counted once."""
