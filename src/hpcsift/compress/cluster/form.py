"""A page that needs no network, draws the cluster as it is edited, and saves the model's file."""

from collections.abc import Mapping

import jinja2

from hpcsift.compress.cluster.keys import EXAMPLES, KEYS, Value
from hpcsift.compress.cluster.presets import PRESETS
from hpcsift.compress.cluster.values import completed
from hpcsift.compress.cluster.writing import leads

_TITLE = "hpcsift compress model"


def page(values: Mapping[str, Value]) -> str:
    loaders = [jinja2.PackageLoader("hpcsift.compress.cluster"), jinja2.PackageLoader("hpcsift.report")]
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    sections: dict[str, list[object]] = {}
    for key in KEYS:
        sections.setdefault(key.name.partition(".")[0], []).append(key)
    facts = {
        "keys": [key._asdict() | {"example": EXAMPLES[key.kind].replace('"', "")} for key in KEYS],
        "leads": list(leads().items()),
        "presets": {name: completed({"name": name, **preset.values}) for name, preset in PRESETS.items()},
    }
    return templates.get_template("form.html").render(
        title=_TITLE, values=values, sections=sections, presets=PRESETS, facts=facts
    )


def is_form(text: str) -> bool:
    return f"<title>{_TITLE}</title>" in text
