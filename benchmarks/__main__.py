"""`make bench`: prints the tables of docs/performance.md. It wants a quiet machine."""

import argparse
import contextlib
import io
import sys

from benchmarks.comparison import compare
from benchmarks.targets import TARGETS
from tests.harness.broker import Broker


def lines(brokers, repeats, only):
    yield from compare(brokers, repeats, only)
    yield "\n| | Measured |\n|---|---|"
    for target in TARGETS:
        if not only or any(part in target.__name__ for part in only):
            yield from (f"| {what} | {result} |" for what, result in target(brokers))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="parts of contestants' or targets' names")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--brokers", help="a broker to use, instead of starting one")
    arguments = parser.parse_args()
    output, logs = sys.stdout, io.StringIO()
    try:
        with contextlib.ExitStack() as stack, contextlib.redirect_stdout(logs):
            broker = Broker(options=(), properties={"log.segment.delete.delay.ms": 0})
            brokers = arguments.brokers or stack.enter_context(broker).address
            for line in lines(brokers, arguments.repeats, arguments.only):
                print(line, file=output, flush=True)
    except Exception:
        print(logs.getvalue())
        raise


if __name__ == "__main__":
    main()
