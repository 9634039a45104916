"""`hpcsift power` and its verbs."""

from cyclopts import App

from hpcsift.cli.power.analyze import analyze_command
from hpcsift.cli.power.compare import compare_command
from hpcsift.cli.power.record import record

app = App(name="power", default_command=analyze_command)
app.command(compare_command, name="compare")
app.command(record)
