"""`hpcsift compress model`."""

import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hpcsift.core.compute import libraries
from hpcsift.core.keywords import Keywords


def model_command(
    start: str = "cloud",
    /,
    *,
    output: Annotated[Path | None, Parameter(["--output", "-o"], metavar="MODEL.toml")] = None,
    form: Annotated[Path | None, Parameter(metavar="PAGE.html")] = None,
    metrics: Annotated[Path | None, Parameter(metavar="FILE")] = None,
) -> None:
    """Write a commented model of a cluster, or a form to edit one. With neither -o nor --form, print the model.

    Args:
        start: A preset (paper1, paper2, cloud or infiniband), or a model's file, which is checked and completed.
        output: Write the model here. A file that has been edited is never replaced.
        form: Write a page that works offline, draws the cluster as you edit it, and saves the model.
        metrics: Take the link from this metrics.json of `hpcsift compress bench --network`.
    """
    keywords = Keywords(model_command, locals())
    libraries.prepare()
    from hpcsift.compress.cluster import describing

    text = keywords.call(describing.model, start)
    if output is None and form is None:
        print(text, end="")
    if output is not None:
        print(f"Edit {output}, then run: hpcsift compress simulate --model {shlex.quote(str(output))}")
    if form is not None:
        print(f"Open {form} in a browser, and save the model from there.")
