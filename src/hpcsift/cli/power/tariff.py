"""The options that `power` and `power compare` share."""

from typing import Annotated

from cyclopts import Parameter

_PRICE_HELP = "The price of electricity, such as 0.30EUR/kWh, 30ct/kWh or '$120/MWh'. A bare number is per kWh."
_CARBON_HELP = "Its carbon intensity, such as 400g/kWh. A bare number is in grams of CO2 per kWh."

Price = Annotated[str | None, Parameter(metavar="PRICE", help=_PRICE_HELP)]
Carbon = Annotated[str | None, Parameter(metavar="INTENSITY", help=_CARBON_HELP)]
