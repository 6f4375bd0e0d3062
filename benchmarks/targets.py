"""What else has to stay in line: routing, scale, latency, memory and idleness."""

import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from operator import truediv
from pathlib import Path
from types import SimpleNamespace

from benchmarks.bills import bills
from benchmarks.comparison import ENTITIES, SNAPSHOTS, spread, start_worker
from benchmarks.costs import costs
from benchmarks.history import history, long_input, small_appends
from benchmarks.keeping import archive_backlog, serve_at_rest
from benchmarks.latency import keeping_up
from benchmarks.spent import spent_by
from benchmarks.storms import alert_storm, throttled
from benchmarks.track import Track, memory
from benchmarks.viewing import demo, page
from benchmarks.workload import PARTITIONS, Samples, Workload
from tests.harness.commands import BATCHMETER
from tests.harness.release import RELEASES, install
from tests.harness.waiting import wait_for


@contextmanager
def _runner(brokers, entities=ENTITIES, away=False, workers=1, launcher=BATCHMETER, load=Workload):
    """Workers that have seen every entity once. Their sums are checked at the end."""
    with Track(brokers, load(entities, away)) as track:
        group = [start_worker(track, launcher=launcher) for _ in range(workers)]
        share = PARTITIONS / workers
        wait_for(lambda: all(w.metric("batchmeter_partitions") == share for w in group), "shares")
        lap = partial(track.lap, [worker.process for worker in group])
        lap(entities)
        yield SimpleNamespace(workers=group, cost=lambda: lap(SNAPSHOTS // 2).microseconds)
        track.check([])


def _in_turn(one, other, repeats=3):
    """The machine's speed drifts, so only costs taken one after the other are compared."""
    ones, others = zip(*((one(), other()) for _ in range(repeats)), strict=True)
    ratio = spread(list(map(truediv, ones, others)), ".2f", " times")
    return f"{ratio}: {statistics.median(ones):.1f} µs for {statistics.median(others):.1f}"


def scaling(brokers):
    with _runner(brokers) as usual:
        with _runner(brokers, away=True) as routed:
            yield "Input placed by another partitioner", _in_turn(routed.cost, usual.cost)
        with _runner(brokers, entities=10 * ENTITIES) as many:
            yield "Ten times the entities", _in_turn(many.cost, usual.cost)
        with _runner(brokers, workers=2) as two:
            cost = _in_turn(two.cost, usual.cost)
            counts = [worker.metric("batchmeter_snapshots_total") for worker in two.workers]
            yield "Two workers", f"{max(counts) / sum(counts):.1%} for the busier; {cost}"


def samples(brokers):
    with _runner(brokers, load=Samples) as sampled, _runner(brokers) as usual:
        yield "A sample, against a snapshot", _in_turn(sampled.cost, usual.cost)


def a_million_entities(brokers):
    with tempfile.TemporaryDirectory() as name:
        launchers = BATCHMETER, install(list(RELEASES)[-1], Path(name))
        held, took = zip(*(_hold_a_million(brokers, each) for each in launchers), strict=True)
    yield "A million live entities", "{:,.0f} bytes each; the release {:,.0f}".format(*held)
    yield "Restoring them", "{:.1f} s from start to ready; the release {:.1f} s".format(*took)


def _hold_a_million(brokers, launcher, entities=1_000_000):
    with Track(brokers, Workload(entities)) as track:
        worker = start_worker(track, launcher=launcher).wait_until_ready()
        empty = memory(worker.process, "VmRSS")
        for _ in range(4):
            track.lap([worker.process], entities // 2)
        held = memory(worker.process, "VmRSS") - empty
        worker.stop()
        began = time.monotonic()
        worker = start_worker(track, launcher=launcher, session_timeout="6s").wait_until_ready()
        took = time.monotonic() - began
        assert worker.metric("batchmeter_entities") == entities
        assert len(worker.log.splitlines()) == 1, f"it lost the group:\n{worker.log}"
    return held / entities, took


def release(brokers):
    """A worker against the latest release's, over ten laps."""
    with (
        tempfile.TemporaryDirectory() as name,
        _runner(brokers) as ours,
        _runner(brokers, launcher=install(list(RELEASES)[-1], Path(name))) as theirs,
    ):
        for what, laps in (("first lap", 1), ("next six laps", 6), ("last three laps", 3)):
            cost = _in_turn(ours.cost, theirs.cost, laps)
            peaks = [memory(runner.workers[0].process) for runner in (ours, theirs)]
            yield f"A worker's {what}, against the release", _with(cost, peaks)


def replay(_):
    with tempfile.TemporaryDirectory() as name:
        launchers = BATCHMETER, install(list(RELEASES)[-1], Path(name))
        with (path := Path(name, "input.jsonl")).open("wb") as file:
            file.writelines(value + b"\n" for *_, value in Workload(ENTITIES).take(SNAPSHOTS))
        for flags in ([], ["--arrival-order"]):
            peaks = {}
            runs = [partial(_replay, launcher, [*flags, path], peaks) for launcher in launchers]
            cost = _in_turn(*runs, repeats=7)
            yield (
                f"`{' '.join(['replay', *flags])}`, against the release",
                _with(cost, peaks.values()),
            )


def _replay(launcher, arguments, peaks):
    """Microseconds a snapshot. Notes the peak of its memory."""
    spent = spent_by(*launcher, "replay", *arguments)
    peaks[launcher] = spent.mib * 2**20
    return spent.cpu / SNAPSHOTS * 1e6


def _with(cost, peaks):
    return "{}; {:.0f} MiB for {:.0f}".format(cost, *(peak / 2**20 for peak in peaks))


def start_up(_):
    times = []
    for _ in range(11):
        began = time.monotonic()
        subprocess.run([*BATCHMETER, "--help"], stdout=subprocess.DEVNULL, check=True)
        times.append(time.monotonic() - began)
    yield "`batchmeter --help`", f"{statistics.median(times):.2f} s"


TARGETS = (
    *(release, keeping_up, a_million_entities, scaling, samples, replay),
    *(start_up, alert_storm, throttled),
    *(history, long_input, small_appends, archive_backlog, serve_at_rest),
    *(costs, bills, page, demo),
)
