"""Publishes alerts that no worker has raised."""

from contextlib import AsyncExitStack

from aiokafka import AIOKafkaProducer

from batchmeter.adapters.kafka.cloudevents import headers_of
from batchmeter.adapters.kafka.connection import Kafka, translated
from batchmeter.adapters.kafka.outbox import Outbox
from batchmeter.contract.events import AlertEvent, as_json
from batchmeter.runtime.routing import partition_of


class AlertPublisher(AsyncExitStack):
    """After an error, `fence` again, and read what was published."""

    def __init__(self, kafka: Kafka, *, transactions: bool) -> None:
        super().__init__()
        self._kafka, self._transactions = kafka, transactions
        self._producer: AIOKafkaProducer = None

    async def fence(self) -> None:
        kafka = self._kafka
        options = {"transactional_id": kafka.names.archiver} if self._transactions else {}
        await self.aclose()
        with translated():
            self._producer = await self.enter_async_context(kafka.producer(**options))

    async def publish(self, alerts: list[tuple[int | None, AlertEvent]]) -> None:
        """Each to its partition, or without one to where its fingerprint leads."""
        kafka, outbox = self._kafka, Outbox(self._producer)
        for partition, event in alerts:
            key, count = event.fingerprint.encode(), kafka.partitions[kafka.names.alerts]
            place = partition_of(key, count) if partition is None else partition
            headers = headers_of(kafka.names.source, AlertEvent, event.id)
            outbox.add(kafka.names.alerts, place, key, as_json(event), headers)
        with translated():
            await outbox.publish(transaction=self._transactions)
