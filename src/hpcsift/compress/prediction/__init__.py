"""How long messages take on a link, raw and with each codec."""
