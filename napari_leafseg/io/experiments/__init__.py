"""An experiment's design: which images form each series, and the sample sheet."""
