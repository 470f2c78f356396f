"""The rules of Trio: settings, state, actions, deals and moves."""
