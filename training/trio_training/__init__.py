"""Training with Stable-Baselines3. This is the only package that needs torch."""
