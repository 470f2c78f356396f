"""Adapters for other toolkits. Each is imported only on request."""
