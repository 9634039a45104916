"""The rows of `perf stat -I`, saved with -x or -j.

Neither form is what it looks like. Thread names are not quoted or escaped, and some locales write 100,00 between
commas. So a line is matched as a whole, by what each field can hold.
"""

import re
from pathlib import Path

import polars as pl

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.formats import Head
from hpcsift.core.files.opening import decode, line_blocks
from hpcsift.core.words import plural

_NUMBER = r"\d+(?:[.,]\d+)?"
_VALUE = rf"{_NUMBER}|<not [a-z]+>"
# The seconds of an interval have nine decimals. So have those of `date +%s.%N`, so the other fields must be there too:
# a value, its unit, an event, the time for which it ran and the share of that.
_START = re.compile(
    rf"(?m)^ *\d{{1,9}}[.,]\d{{9}}([,;|\t:])(?:.{{0,200}}?\1)??(?:{_VALUE})\1[A-Za-z/%]*\1"
    r'(?=.{0,200}[A-Za-z]).{1,400}\1\d+\1\d+[.,]\d\d(?:\1|$)|"counter-value" *:'
)
_UNTIMED = re.compile(rf"(?m)\A# started on .*\n\s*\n(?:.*[,;])?(?:{_VALUE})[,;]\w*[,;]")
_JSON_FIELDS = {
    "time": rf'"interval" *: *({_NUMBER})',
    "who": r'"(?:thread|cpu|core|die|socket|node)" *: *"(.*?)"(?:, *"[a-z-]+" *:| *\})',
    "value": rf'"counter-value" *: *"?({_VALUE})',
    "unit": r'"unit" *: *"([^"]*)"',
    "event": r'"event" *: *"([^"]+)"',
}


def sniff(head: Head) -> bool:
    return bool(_START.search(head.text) or _UNTIMED.match(head.text))


def read(path: Path, notices: list[Notice]) -> pl.DataFrame:
    """Columns time, who (null for the whole machine), event, unit, value (null where it was not counted) and line."""
    parts, first, separator = [], 1, None
    for block in line_blocks(path, notices):
        text = decode(block)
        if not block.endswith(b"\n") and not re.search(r"\}\s*$|\d[.,]\d\d\W", text[len(text) // 2 :]):
            notices.append(Notice("cut_off", f"{path}, line {first}: the last line is cut off. It was left out."))
            break
        lines = pl.DataFrame({"text": text.removesuffix("\n").split("\n")}).with_row_index("line", first)
        first += lines.height
        if separator is None and (start := _START.search(text)):
            separator = start[1] or ""
        lines = lines.filter(~pl.col("text").str.contains(r"^\s*(#|$)"))
        parts.append(lines.select("line", "text", *_fields(separator or "")))
    rows = pl.concat(parts) if parts else None
    if rows is None or rows["time"].null_count() == rows.height:
        raise InputError("this output of perf stat has no intervals. Run it with -I 100 and with -x, or -j.", path)
    readable = pl.all_horizontal(pl.col("time", "value", "event").is_not_null())
    # A second metric of an event stands on a line of its own, with no count.
    metric = (
        pl.col("text").str.contains(r'^ *\d+[.,]\d{9}.*(,,,|;;;|\t\t\t|\|\|\|)|^\{[^}]*"metric-value"')
        & pl.col("value").is_null()
    )
    if not rows.select(readable.any()).item():
        raise InputError("no line holds a whole count. Give the output of perf stat as perf wrote it.", path)
    if (strays := rows.filter(~readable & ~metric)).height:
        skipped = f"skipped {plural(strays.height, 'line')} with no count, first at line {strays['line'][0]}"
        notices.append(Notice("skipped_lines", f"{path}: {skipped}."))
    numbers = pl.col("time", "value").str.replace(",", ".").cast(pl.Float64, strict=False)
    return rows.filter(readable).drop("text").with_columns(numbers)


def _fields(separator: str) -> list[pl.Expr]:
    text = pl.col("text")
    if not separator:
        return [text.str.extract(pattern).alias(name) for name, pattern in _JSON_FIELDS.items()]
    gap = "\\t" if separator == "\t" else re.escape(separator)
    # A core, die, socket or node is followed by the number of its processors.
    who = rf"(?:(?P<place>[SN]\d+(?:-[A-Z0-9]+)*){gap}\d+{gap}|(?P<who>CPU\d+|.*?-\d+){gap})??"
    event = rf"(?P<event>[^{gap}/]+/[^/]*/[a-zA-Z]*|[^{gap}]+)"
    line = rf"^ *(?P<time>\d+[.,]\d{{9}}){gap}{who}(?P<value>{_VALUE}){gap}(?P<unit>[A-Za-z/%]*){gap}{event}{gap}"
    found = text.str.extract_groups(line).struct
    return [
        pl.coalesce(found[name], found["place"]).alias(name) if name == "who" else found[name] for name in _JSON_FIELDS
    ]
