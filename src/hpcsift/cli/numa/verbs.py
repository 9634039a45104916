"""`hpcsift numa` and its verbs."""

from cyclopts import App

from hpcsift.cli.numa.analyze import analyze_command
from hpcsift.cli.numa.compilers import COMPILERS
from hpcsift.cli.numa.record import record
from hpcsift.cli.numa.run import run

app = App(name="numa", default_command=analyze_command)
for compiler in COMPILERS:
    app.command(compiler)
app.command(record)
app.command(run)
