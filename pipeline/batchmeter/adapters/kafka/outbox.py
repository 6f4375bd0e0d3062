"""Records on their way to Kafka, built straight into its batches."""

import asyncio
from typing import Any

from aiokafka import AIOKafkaProducer

from batchmeter.adapters.kafka.connection import DEADLINE, in_time
from batchmeter.base.wallclock import now

Headers = list[tuple[str, bytes]]
_NO_HEADERS: Headers = []


class Outbox:
    def __init__(self, producer: AIOKafkaProducer) -> None:
        self._producer = producer
        self._batches: dict[tuple[str, int], list[Any]] = {}
        self._timestamp = 0
        self.size = 0  # of the values

    def __contains__(self, partition: tuple[str, int]) -> bool:
        return partition in self._batches

    def add(
        self,
        topic: str,
        partition: int,
        key: bytes | None,
        value: bytes | None,
        headers: Headers = _NO_HEADERS,
    ) -> None:
        batches = self._batches.get((topic, partition))
        if batches is None:
            batches = self._batches[topic, partition] = [self._new_batch()]
        self.size += len(value or b"")
        # A full batch declines the record. An empty one takes it whatever its size.
        while not batches[-1].append(
            timestamp=self._timestamp, key=key, value=value, headers=headers
        ):
            batches.append(self._new_batch())

    async def deliver(self) -> dict[tuple[str, int], int]:
        """Returns once Kafka has every record, with where each partition's last batch begins.

        Raises if any batch failed, which aiokafka's own commit would overlook, or if Kafka takes
        none for too long. A broker that throttles us may take its time over the whole.
        """
        async with asyncio.timeout(DEADLINE) as deadline:
            sending = [asyncio.create_task(self._send(*to, deadline)) for to in self._batches]
            try:
                return dict(zip(self._batches, await asyncio.gather(*sending), strict=True))
            finally:
                for task in sending:
                    task.cancel()

    async def publish(self, *, transaction: bool) -> None:
        """Delivers. In a transaction, readers get all of the records or none."""
        if transaction:
            await self._producer.begin_transaction()
        await self.deliver()
        if transaction:
            await in_time(self._producer.commit_transaction())

    async def _send(self, topic: str, partition: int, deadline: asyncio.Timeout) -> int:
        batches = self._batches[topic, partition]
        while batches:
            sent = await self._producer.send_batch(batches.pop(0), topic, partition=partition)
            offset: int = (await sent).offset
            if not deadline.expired():
                deadline.reschedule(asyncio.get_running_loop().time() + DEADLINE)
        return offset

    def _new_batch(self) -> Any:
        self._timestamp = now()
        return self._producer.create_batch()
