"""Fixtures for the tests of the integrations."""

import pytest


@pytest.fixture(autouse=True)
def disable_telemetry(monkeypatch):
    """Turn off the tracing of LangChain and OpenTelemetry, whatever the environment says."""
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
