"""Progress and telemetry."""
