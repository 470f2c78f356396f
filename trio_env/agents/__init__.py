"""What an agent is, and the scripted bots. Each is given views and nothing else."""
