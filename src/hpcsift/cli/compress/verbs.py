"""`hpcsift compress` and its verbs."""

from cyclopts import App

from hpcsift.cli.compress.analyze import analyze_command

_VERBS = {
    "record": "Record the messages of an unmodified MPI program.",
    "run": "Run an unmodified MPI program with its messages compressed.",
    "bench": "Time the codecs on this node, or the link under mpiexec.",
    "model": "Write a commented model of a cluster, or a form to edit one.",
    "simulate": "Simulate a workload on a cluster, with and without compression.",
}

app = App(name="compress", default_command=analyze_command)
for position, (verb, purpose) in enumerate(_VERBS.items()):
    app.command(f"hpcsift.cli.compress.{verb}:{verb}_command", name=verb, help=purpose, sort_key=position)
