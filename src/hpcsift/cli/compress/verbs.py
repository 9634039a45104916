"""`hpcsift compress` and its verbs."""

from cyclopts import App

from hpcsift.cli.compress.analyze import analyze

app = App(name="compress", default_command=analyze)
