"""`hpcsift numa` and its verbs."""

from cyclopts import App

from hpcsift.cli.numa.analyze import analyze

app = App(name="numa", default_command=analyze)
