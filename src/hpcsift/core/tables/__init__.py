"""Tables as people save them, and as data frames."""
