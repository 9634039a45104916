"""`hpcsift pick` and its verbs."""

from cyclopts import App

from hpcsift.cli.pick.analyze import analyze_command
from hpcsift.cli.pick.compare import compare_command
from hpcsift.cli.pick.mpi import mpi_command
from hpcsift.cli.pick.run import run_command

app = App(name="pick", default_command=analyze_command)
app.command(run_command, name="run")
app.command(compare_command, name="compare")
app.command(mpi_command, name="mpi")
