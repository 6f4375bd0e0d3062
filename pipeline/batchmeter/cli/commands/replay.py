import gc
import sys
from argparse import ArgumentParser, Namespace
from functools import partial

from batchmeter.alerting.episodes import AlertEvent
from batchmeter.alerting.rulefile import load_rules
from batchmeter.cli.command import DONE, SOME_REJECTED, Command
from batchmeter.cli.configuration import Settings
from batchmeter.cli.files import find_files
from batchmeter.cli.logs import say
from batchmeter.cli.printing import add_format, printer, write_in_bulk
from batchmeter.cli.progress import counted
from batchmeter.cli.snapshots import add_files, read_files
from batchmeter.replaying import Replay, in_time_order
from batchmeter.settings import Alerting
from batchmeter.wording import count


def _arguments(parser: ArgumentParser) -> None:
    add_files(parser)
    add_format(parser)
    about = "take snapshots as they come, as a worker does, instead of sorting them by time"
    parser.add_argument("--arrival-order", action="store_true", help=about)


def _run(arguments: Namespace, settings: Settings) -> int:
    replay = Replay(load_rules(settings[Alerting].rules))
    paths = find_files(arguments.files)
    gc.set_threshold(100_000)  # metering makes no cycles
    piped = not sys.stdout.isatty()  # on a terminal, rows are progress enough
    if piped:
        write_in_bulk()  # reading flushes before it waits
    if arguments.arrival_order:
        items = read_files(paths, progress=piped)
    else:
        items = in_time_order(read_files(paths), partial(counted, "metering") if piped else iter)
    show, alerts = printer(arguments.format), 0
    for event in replay.run(items):
        show(event)
        if type(event) is AlertEvent:
            alerts += event.status == "firing"
    sys.stdout.flush()
    tally = replay.engine.tally
    counts = [
        count(tally["interval"], "interval"),
        count(alerts, "alert"),
        count(tally["duplicate"], "duplicate"),
        f"{tally['late']:,} late",
        f"{tally['rejected']:,} rejected",
    ]
    if tally["empty"]:
        counts.append(f"{tally['empty']:,} without statistics")
    say(", ".join(counts))
    return SOME_REJECTED if tally["rejected"] else DONE


COMMAND = Command(
    "replay",
    "Turn saved statistics into usage and alerts. It runs the whole pipeline, with no broker.",
    "batchmeter replay examples/day.jsonl",
    _run,
    (Alerting,),
    _arguments,
)
