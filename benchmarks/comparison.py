"""Our worker against its peers, on the same input."""

import statistics
import sys
import tempfile
from pathlib import Path

from aiokafka.admin import NewTopic

from benchmarks.track import Track, memory
from benchmarks.workload import PARTITIONS, Workload
from tests.harness.broker import class_path
from tests.harness.commands import Service

ENTITIES, SNAPSHOTS = 20_000, 400_000
PEERS = Path(__file__).with_name("peers")


def start_worker(track, **settings):
    """With the defaults, and not the tests' impatient settings."""
    return track.start("worker", **settings)


def start_ours(track, **settings):
    return start_worker(track, **settings).process


def _peer(*command):
    def start(track):
        names = track.names
        directory = track.enter_context(tempfile.TemporaryDirectory())
        arguments = (track.brokers, names.group, names.raw, names.usage, directory)
        return track.enter_context(Service(*arguments, launcher=command)).process

    return start


def _start_faust(track):
    compacted = {"cleanup.policy": "compact"}
    changelog = NewTopic(
        f"{track.names.group}-marks-changelog", PARTITIONS, 1, topic_configs=compacted
    )
    track.administer(lambda admin: admin.create_topics([changelog]))
    return _peer(sys.executable, "-m", "benchmarks.peers.idiomatic_faust")(track)


def start_kafka_streams(track, settings=()):
    options = ["-Xmx1g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
    options += (f"-Dstreams.{setting}" for setting in settings)
    jars = class_path(PEERS / "pom.xml")
    return _peer("java", *options, "-cp", jars, str(PEERS / "Usage.java"))(track)


COPY_LOOP = "aiokafka, only copying"
CONTESTANTS = {
    "batchmeter": (start_ours, 1),
    COPY_LOOP: (_peer(sys.executable, "-m", "benchmarks.peers.copy_loop"), 1),
    "Kafka Streams": (start_kafka_streams, 1),
    "Quix Streams": (_peer(sys.executable, "-m", "benchmarks.peers.quix"), 1),
    "Faust, idiomatic": (_start_faust, 20),  # too slow for more than a twentieth of the input
}


def compare(brokers, repeats, only=()):
    yield "| | CPU per snapshot | Snapshots a second | Peak memory |"
    yield "|---|--:|--:|--:|"
    for name, (start, share) in CONTESTANTS.items():
        if only and not any(part.lower() in name.lower() for part in only):
            continue
        with Track(brokers, Workload(ENTITIES // share)) as track:
            process = start(track)
            track.lap(
                [process], SNAPSHOTS // share
            )  # start-up, the openings, and the JVM's warm-up
            laps = [track.lap([process], SNAPSHOTS // share) for _ in range(repeats)]
            peak = memory(process)
            rates = track.check(laps, copies=name == COPY_LOOP)
        cost = spread([lap.microseconds for lap in laps], ",.1f", " µs")
        yield f"| {name} | {cost} | {spread(rates, ',.0f')} | {peak / 2**20:,.0f} MiB |"


def spread(values, format_, unit=""):
    low, middle, high = (format(pick(values), format_) for pick in (min, statistics.median, max))
    return f"{middle}{unit} ({low} to {high})"
