"""The browser's table and analysis board. It needs the `web` extra."""
