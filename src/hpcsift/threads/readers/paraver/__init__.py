"""Paraver traces: the .prv, with its .pcf and .row."""
