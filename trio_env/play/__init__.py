"""A person at the table: playing against agents, and looking back at recorded games."""
