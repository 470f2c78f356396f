"""The memory probe: how far back an agent remembers a card."""
