"""Matches, statistics and reports."""
