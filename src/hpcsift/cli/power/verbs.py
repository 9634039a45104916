"""`hpcsift power` and its verbs."""

from cyclopts import App

from hpcsift.cli.power.analyze import analyze
from hpcsift.cli.power.compare import compare
from hpcsift.cli.power.record import record

app = App(name="power", default_command=analyze)
app.command(compare)
app.command(record)
