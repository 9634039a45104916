"""Choosing a codec for each message while the program runs."""
