"""One suite for every implementation of `Ledger`, `EventLog` and `OffsetStore`."""

import asyncio
import time
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import wraps

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from batchmeter.adapters.kafka.connection import TROUBLE, connect
from batchmeter.adapters.kafka.eventlog import open_group, open_log
from batchmeter.adapters.kafka.ledger import KafkaLedger, UnfencedLedger
from batchmeter.adapters.sqlite.eventlog import SqliteLog, SqliteOffsets
from batchmeter.adapters.sqlite.file import open_file
from batchmeter.adapters.sqlite.ledger import SqliteLedger
from batchmeter.base.wallclock import now
from batchmeter.contract.events import AlertEvent, RejectedEvent, UsageEvent
from batchmeter.contract.topics import Names
from batchmeter.runtime.eventlog import (
    OutOfRange,
    Partition,
    StoredOffset,
    TopicMissing,
    Unavailable,
)
from batchmeter.runtime.ledger import Cursor, Entry, Output
from batchmeter.runtime.metrics import WorkerMetrics
from tests.harness.memory import MemoryLedger, MemoryLog, MemoryOffsets, Transaction


class InMemory(AsyncExitStack):
    names = Names.of("test")

    async def start(self):
        self.log, self._groups = MemoryLog(self.names, 2, now), {}

    def new_ledger(self, atomic):
        return MemoryLedger(self.log, 0, atomic=atomic)

    async def group(self, name):
        return self._groups.setdefault(name, MemoryOffsets(name))

    async def append(self, partition, *values):
        for value in values:
            self.log.append(partition, None, value)

    @asynccontextmanager
    async def aborting(self, partition):
        self.log.append(partition, None, b"aborted", transaction := Transaction())
        yield
        self.log.end(transaction, "aborted")

    async def truncate(self, partition, start):
        self.log.truncate(partition, start)


class OnKafka(AsyncExitStack):
    def __init__(self, deployment):
        super().__init__()
        self.names, self._cluster = deployment.names, deployment.cluster

    async def start(self):
        self._kafka = await self.enter_async_context(connect(self._cluster))
        self.log = await self.enter_async_context(open_log(self._kafka))
        # A new broker has no coordinator yet. A worker has waited for it before it opens a ledger.
        group = await self.group("")
        async with asyncio.timeout(60):
            while True:
                with suppress(Unavailable):  # it is named before it has loaded its offsets
                    return await group.load([Partition(self.names.raw, 0)])
                await asyncio.sleep(0.1)

    def new_ledger(self, atomic):
        kind, metrics = KafkaLedger if atomic else UnfencedLedger, WorkerMetrics(time.monotonic)
        ledger = kind(self._kafka, self.log, metrics, partition=0, partitions=2)
        ledger.commit_offsets = lambda _: asyncio.sleep(0)
        return ledger

    async def group(self, name):
        return await self.enter_async_context(open_group(self._kafka, self.names.group + name))

    async def append(self, partition, *values):
        async with self._kafka.producer() as producer:
            for value in values:
                await producer.send_and_wait(partition.topic, value, partition=partition.partition)

    @asynccontextmanager
    async def aborting(self, partition):
        async with self._kafka.producer(transactional_id=partition.topic) as producer:
            await producer.begin_transaction()
            await producer.send_and_wait(partition.topic, b"aborted", partition=partition.partition)
            yield
            await producer.abort_transaction()

    async def truncate(self, partition, start):
        await self._kafka.admin.delete_records({TopicPartition(*partition): RecordsToDelete(start)})


class InSqlite(AsyncExitStack):
    names = Names.of("test")

    def __init__(self, path):
        super().__init__()
        self._path = path

    async def start(self):
        self.log = SqliteLog(self.enter_context(open_file(self._path)), self.names, 2)

    def new_ledger(self, atomic):
        return SqliteLedger(self.log)

    async def group(self, name):
        return SqliteOffsets(self.log.file, name)

    async def append(self, partition, *values):
        with self.log.file.transaction():
            self.log.append(partition, [(None, value) for value in values])

    async def truncate(self, partition, start):
        self.log.trim(partition, start)


def scenario(test):
    async def run(suite, store, **parameters):
        async with store:
            await store.start()
            await test(suite, store, **parameters)

    return wraps(test)(lambda suite, **arguments: asyncio.run(run(suite, **arguments)))


async def values(store, starts, ends):
    """Also checks that the batches leave no gap."""
    found, positions = [], dict(starts)
    async for batch in store.log.read(starts, ends):
        assert positions[batch.source] == batch.start < batch.end
        positions[batch.source] = batch.end
        found += [record.value for record in batch.records]
    assert positions == ends
    return found


async def everything(store, topic):
    ends = await store.log.ends(await store.log.partitions(topic))
    return await values(store, dict.fromkeys(ends, 0), ends)


async def opened(store, atomic=True, ledger=None):
    ledger, state = ledger or store.new_ledger(atomic), {}
    store.push_async_callback(ledger.close)
    checkpoint = await ledger.open(state.__setitem__)
    return ledger, {key: value for key, value in state.items() if value}, checkpoint


def entry(store, offset, *events, **changes):
    names = store.names
    checkpoint = {Partition(names.raw, 0): Cursor(offset), Partition(names.routed, 0): Cursor()}
    outputs = [Output(UsageEvent, "id", b"key", event) for event in events]
    return Entry(outputs, [], changes.items(), checkpoint)


either_ledger = pytest.mark.parametrize("atomic", [True, False])


class Suite:
    @either_ledger
    @scenario
    async def test_a_commit_stores_all_parts_of_its_entry(self, store, atomic):
        names = store.names
        await store.append(Partition(names.raw, 0), b"", b"", b"")
        ledger, state, checkpoint = await opened(store, atomic)
        assert (ledger.was_used, state, checkpoint) == (False, {}, entry(store, 0).checkpoint)
        await ledger.commit(entry(store, 1, b"first", kept=b"1", gone=b"2"))
        last = entry(store, 2, b"second", kept=b"3", gone=None)
        last.checkpoint[Partition(names.raw, 0)].items = 7
        last.outputs += [
            Output(AlertEvent, "a", b"k", b"alert"),
            Output(RejectedEvent, "r", None, b"no"),
        ]
        last.bundles.append((1, b"bundle"))
        await ledger.commit(last)
        await ledger.close()

        ledger, state, checkpoint = await opened(store, atomic)
        assert (ledger.was_used, state, checkpoint) == (True, {"kept": b"3"}, last.checkpoint)
        assert [await everything(store, topic) for topic in (*names.outputs, names.routed)] == [
            [b"first", b"second"],
            [b"alert"],
            [b"no"],
            [b"bundle"],
        ]

    @either_ledger
    @scenario
    async def test_a_ledger_opened_again_restores_what_others_stored(self, store, atomic):
        await store.append(Partition(store.names.raw, 0), b"", b"")
        first, *_ = await opened(store, atomic)
        await first.commit(entry(store, 1, mine=b"1"))
        await first.close()
        second, *_ = await opened(store, atomic)
        await second.commit(entry(store, 2, theirs=b"2"))
        await second.close()
        _, state, checkpoint = await opened(store, ledger=first)
        assert (state["theirs"], checkpoint) == (b"2", entry(store, 2).checkpoint)

    @scenario
    async def test_opening_fences_the_earlier_owner(self, store):
        zombie, *_ = await opened(store)
        await zombie.commit(entry(store, 0, b"before", key=b"1"))
        owner, *_ = await opened(store)
        with pytest.raises(TROUBLE):
            await zombie.commit(entry(store, 0, b"zombie", key=b"2"))
        await owner.commit(entry(store, 0, b"after"))
        assert await everything(store, store.names.usage) == [b"before", b"after"]
        assert (await opened(store))[1] == {"key": b"1"}

    @scenario
    async def test_reads_keep_to_their_ranges_and_can_run_at_once(self, store):
        one, two = await store.log.partitions(store.names.usage)
        await store.append(one, b"a", b"b", b"c", b"d")
        await store.append(two, b"e")
        assert await asyncio.gather(
            values(store, {one: 1, two: 1}, {one: 3, two: 1}),
            values(store, {one: 4, two: 0}, {one: 4, two: 1}),
        ) == [[b"b", b"c"], [b"e"]]
        assert await values(store, {one: 0}, {one: 1}) == [b"a"]

    @scenario
    async def test_a_read_without_end_follows_what_comes(self, store):
        partition = Partition(store.names.usage, 1)
        following = asyncio.ensure_future(anext(store.log.read({partition: 0})))
        await store.append(partition, b"new")
        assert [record.value for record in (await following).records] == [b"new"]

    @scenario
    async def test_an_open_transaction_holds_back_what_follows_and_is_never_read(self, store):
        partition = Partition(store.names.usage, 0)
        await store.append(partition, b"before")
        async with store.aborting(partition):
            await store.append(partition, b"behind")
            assert (await store.log.extents([partition]))[partition][:3] == (0, 1, 3)
        assert await values(store, {partition: 0}, {partition: 4}) == [b"before", b"behind"]

    @scenario
    async def test_deleted_records_are_not_passed_over(self, store):
        partition = Partition(store.names.usage, 0)
        await store.append(partition, b"a", b"b", b"c")
        before = (await store.log.extents([partition]))[partition]
        await store.truncate(partition, 2)
        after = (await store.log.extents([partition]))[partition]
        assert (before.oldest.offset, after.oldest.offset, after.start) == (0, 2, 2)
        assert not after.replaces(before.oldest)
        with pytest.raises(OutOfRange):
            await values(store, {partition: 1}, {partition: 3})

    @scenario
    async def test_records_are_found_by_time(self, store):
        one, two = await store.log.partitions(store.names.usage)
        await store.append(one, b"old")
        since = now() + 1
        while now() <= since:
            await asyncio.sleep(0.001)
        await store.append(one, b"new", b"newer")
        assert await store.log.offsets_at(since, {one: 3, two: 0}) == {one: 1, two: 0}
        assert await store.log.offsets_at(since, {one: 0}) == {one: 0}
        assert await store.log.offsets_at(now() + 1000, {one: 3}) == {one: 3}

    @scenario
    async def test_a_missing_topic_is_named(self, store):
        with pytest.raises(TopicMissing, match="nowhere"):
            await store.log.partitions("nowhere")

    @scenario
    async def test_each_reader_keeps_its_own_offsets(self, store):
        one, two = await store.log.partitions(store.names.usage)
        await (await store.group("a")).save({two: StoredOffset(5, "note")})
        assert await (await store.group("a")).load([one, two]) == {two: (5, "note")}
        assert await (await store.group("b")).load([one, two]) == {}


class TestInMemory(Suite):
    @pytest.fixture
    def store(self):
        return InMemory()


class TestInSqlite(Suite):
    # Its transactions are never open while another reads.
    test_an_open_transaction_holds_back_what_follows_and_is_never_read = None

    @pytest.fixture
    def store(self, tmp_path):
        return InSqlite(tmp_path / "meter.sqlite")


class TestOnKafka(Suite):
    @pytest.fixture
    def store(self, deployment):
        return OnKafka(deployment)
