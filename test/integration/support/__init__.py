"""Servers and helpers shared by the integration tests and the benchmark."""
