"""Which faults come, how often, and in what order."""

from itertools import islice

from tests.chaos import faults
from tests.chaos.cluster.archiver import ARCHIVER_FAULTS
from tests.chaos.cluster.brokers import BROKER_FAULTS
from tests.chaos.cluster.withdrawals import WITHDRAWAL_FAULTS
from tests.chaos.stream import shuffled_rounds

FAULTS = {
    **{name: fault for name, fault in faults.FAULTS.items() if name != "broker killed"},
    **BROKER_FAULTS,
    **ARCHIVER_FAULTS,
    **WITHDRAWAL_FAULTS,
    "upgrade": lambda trial, chance: trial.upgrade(),
}

# Times in a round, by how the name begins. The others are slow, and come once.
_WEIGHTS = {"cut": 28, "aborted": 14, "kill": 12, "crash": 5, "join": 8, "pause": 3, "archiver": 3}

# The release cannot be told to crash at a step, and stops at a withdrawal.
_ON_THE_RELEASE = "kill", "join", "cut", "aborted", "archiver", "leader", "transaction", "rolling"


def schedule(count, chance):
    """The names of so many faults. The upgrade comes after a tenth of them."""
    later = [name for name in FAULTS if name != "upgrade" for _ in range(_weight(name))]
    early = [name for name in later if name.startswith(_ON_THE_RELEASE)]
    return [
        *islice(shuffled_rounds(early, chance), count // 10),
        "upgrade",
        *islice(shuffled_rounds(later, chance), max(count - count // 10 - 1, 0)),
    ]


def _weight(name):
    return next((weight for start, weight in _WEIGHTS.items() if name.startswith(start)), 1)
