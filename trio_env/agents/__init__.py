"""Scripted bots and saved policies. Each is given a view and nothing else."""
