"""Writes to a Kafka topic."""

from headrace import _native
from headrace.input_adapter.kafka import _checked
from headrace.output_adapter.base import BaseOutputAdapter


class KafkaOutputAdapter(BaseOutputAdapter):
    """One message with no key for each row: JSON, or `bytes` and `str` as they are."""

    def __init__(self, uri: str, acks: int = 1, timeout: int = 30) -> None:
        self.uri = uri
        self.acks = acks
        self.timeout = timeout

    def get_native_writer(self) -> _native.Writer:
        settings = {"messages": "raw", "timeout": self.timeout, "client": {"acks": str(self.acks)}}
        return _native.Writer.kafka(_checked(self.uri), settings)
