"""Plumbing that knows nothing of Trio: argument checks, safe files, signals and the console."""
