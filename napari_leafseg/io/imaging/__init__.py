"""Finding image files, and decoding photos, thermal images, stacks and labels."""
