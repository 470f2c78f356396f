"""Learned policies: their inputs, forward passes and files."""
