"""What a command spends. A child's peak memory includes its parent's, so a small one starts it."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Spent(NamedTuple):
    cpu: float  # seconds
    mib: float  # at the peak
    seconds: float


def spent_by(*command):
    said = subprocess.check_output([sys.executable, __file__, *command])
    return Spent(*map(float, said.split()))


def main():
    began, silent = time.monotonic(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    _, status, used = os.wait4(subprocess.Popen(sys.argv[1:], **silent).pid, 0)
    assert status == 0, sys.argv[1:]
    print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, time.monotonic() - began)


if __name__ == "__main__":
    main()
