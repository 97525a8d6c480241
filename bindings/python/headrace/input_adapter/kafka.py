"""Follows a Kafka topic."""

from headrace import _native
from headrace.input_adapter.base import BaseInputAdapter


def _checked(uri: str) -> str:
    if not uri.startswith("kafka://"):
        raise ValueError("URI scheme must be 'kafka'")
    return uri


class KafkaInputAdapter(BaseInputAdapter):
    """Rows are `{"value": bytes}`, with `"key"` if there is one. It reads until it is stopped.

    The offsets of `group_id` are committed as rows are written, so each is seen at least once.
    """

    _may_not_end = True

    def __init__(self, uri: str, group_id: str | None = None, generate_ids: bool = True) -> None:
        self.uri = uri
        self.group_id = group_id
        self.generate_ids = generate_ids

    def get_native_reader(self) -> _native.Reader:
        settings = {"group_id": self.group_id, "follow": True, "messages": "raw"}
        return self._with_ids(_native.Reader.kafka(_checked(self.uri), settings))
