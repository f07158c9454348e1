"""Learning models from annotations."""
