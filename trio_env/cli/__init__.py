"""The `trio` command."""
