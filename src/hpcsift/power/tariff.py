"""What a kilowatt-hour costs and emits, from `--price` and `--carbon` as people type them."""

import re
import unicodedata
from dataclasses import dataclass

from hpcsift.core.errors import UsageError
from hpcsift.core.units import Quantity, is_unit
from hpcsift.core.words import significant

JOULES_PER_KWH = 3.6e6
_KWH_PER_UNIT = {"wh": 1e-3, "kwh": 1.0, "mwh": 1e3}
_GRAMS_PER_UNIT = {"g": 1.0, "kg": 1e3, "t": 1e6, "lb": 453.59237, "lbs": 453.59237}
# No grid emits as few grams, so a bare number below this may be meant as kilograms.
_LEAST_BARE_GRAMS = 2
# A decimal comma is taken only where it cannot separate thousands. The first digit is required, since a shell turns an
# unquoted $1.20 into .20.
_NUMBER = r"(?P<number>\d{1,9}(?:\.\d+)?|0,\d+|\d{1,9},\d\d?)"
_PER_ENERGY = r"(?:\s*(?:/|\sper\s)\s*(?P<energy>(?i:[km]?wh)))?"
_PRICE = re.compile(rf"(?P<before>[A-Z]{{3}}|[^\w\s]|)\s*{_NUMBER}\s*(?P<after>[^\W\d_]{{1,8}}|[^\w\s]|){_PER_ENERGY}")
_CARBON = re.compile(rf"(?i){_NUMBER}\s*(?:(?P<mass>g|kg|t|lbs?)\s*(?:CO2[- ]?(?:eq?)?)?{_PER_ENERGY})?")


@dataclass(frozen=True)
class Tariff:
    """What was given of a kilowatt-hour's price and carbon intensity.

    Attributes:
        price_per_kwh: In the currency.
        currency: As the user wrote it, such as "EUR", "$" or "ct". It is never converted, and may be empty.
        co2_g_per_kwh: The grams of CO2 that a kilowatt-hour emits.
    """

    price_per_kwh: float | None = None
    currency: str = ""
    co2_g_per_kwh: float | None = None

    @classmethod
    def of(cls, price: Quantity | None, carbon: Quantity | None) -> "Tariff":
        price_per_kwh, currency = (None, "") if price is None else _parse_price(price)
        return cls(price_per_kwh, currency, None if carbon is None else _parse_carbon(carbon))

    def cost(self, joules: float) -> float | None:
        if self.price_per_kwh is None:
            return None
        return self.price_per_kwh * joules / JOULES_PER_KWH

    def co2_g(self, joules: float) -> float | None:
        if self.co2_g_per_kwh is None:
            return None
        return self.co2_g_per_kwh * joules / JOULES_PER_KWH

    def money(self, amount: float) -> str:
        """`$12.50`, `0.0162 EUR` or `4.10 ct`."""
        number = f"{amount:,.2f}"
        if amount < 1:
            number = max(number, significant(amount), key=len)
        if _is_symbol(self.currency):
            return f"{self.currency}{number}"
        return f"{number} {self.currency}".strip()


def kilowatt_hours(joules: float) -> str:
    return f"{significant(joules / JOULES_PER_KWH)} kWh"


def mass(grams: float) -> str:
    for unit in ("t", "kg"):
        if grams >= _GRAMS_PER_UNIT[unit]:
            return f"{significant(grams / _GRAMS_PER_UNIT[unit])} {unit}"
    return f"{significant(grams)} g"


def _parse_price(value: Quantity) -> tuple[float, str]:
    match = _PRICE.fullmatch(str(value).strip())
    if match is None or (match["before"] and match["after"]) or not _is_currency(match["before"] + match["after"]):
        raise UsageError(
            f"--price cannot be {value!r}. Write it like 0.30EUR/kWh, 30ct/kWh or '$120/MWh', with quotes around a $."
        )
    return _per_kwh(match), match["before"] + match["after"]


def _parse_carbon(value: Quantity) -> float:
    # A subscript 2 becomes a plain one.
    match = _CARBON.fullmatch(unicodedata.normalize("NFKC", str(value)).strip())
    if match is None or (not match["mass"] and 0 < _per_kwh(match) < _LEAST_BARE_GRAMS):
        raise UsageError(f"--carbon cannot be {value!r}. Write it like 400g/kWh or 0.4kg/kWh.")
    return _per_kwh(match) * _GRAMS_PER_UNIT[(match["mass"] or "g").lower()]


def _per_kwh(match: re.Match[str]) -> float:
    number = float(match["number"].replace(",", "."))
    return number / _KWH_PER_UNIT[(match["energy"] or "kWh").lower()]


def _is_currency(text: str) -> bool:
    if text.isalpha():
        return not is_unit(text)
    return not text or _is_symbol(text)


def _is_symbol(currency: str) -> bool:
    return len(currency) == 1 and unicodedata.category(currency) == "Sc"
