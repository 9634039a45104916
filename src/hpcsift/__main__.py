"""`python -m hpcsift`."""

from hpcsift.cli.main import run

run()
