"""Registration, and the identity of leaves over time."""
