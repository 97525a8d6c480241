"""Exceptions for integrations to raise."""


class ConfigurationError(Exception):
    """A setting is missing or wrong."""


class SourceConnectionError(Exception):
    """A source cannot be reached."""


class VezaAPIError(Exception):
    """Veza has refused a request."""


class DataTransformError(Exception):
    """A value cannot be transformed."""

    def __init__(
        self, message: str, *, source_name: str | None = None, field_name: str | None = None
    ) -> None:
        super().__init__(message)
        self.source_name, self.field_name = source_name, field_name
