"""The parts of `ops.image`."""
