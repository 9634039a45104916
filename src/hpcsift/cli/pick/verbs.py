"""`hpcsift pick` and its verbs."""

from cyclopts import App

from hpcsift.cli.pick.analyze import analyze
from hpcsift.cli.pick.run import run

app = App(name="pick", default_command=analyze)
app.command(run)
