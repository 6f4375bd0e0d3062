"""`cost`, on the archive that the page is measured on."""

import tempfile
from pathlib import Path

from benchmarks.history import BY_TEAM_AND_DAY, measure, said
from benchmarks.viewing import MONTHS, PRICES, fill


def costs(_):
    for months in (1, MONTHS):
        with tempfile.TemporaryDirectory() as name:
            fill(data := Path(name, "data"), months)
            cost = measure("cost", "--data", data, "--prices", PRICES, *BY_TEAM_AND_DAY)
        yield f"`cost` by team and day, over {months} million events", said(cost)
