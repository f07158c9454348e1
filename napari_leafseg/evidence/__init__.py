"""What the pixels say: plant or not, boundary or not, and which belong together."""
