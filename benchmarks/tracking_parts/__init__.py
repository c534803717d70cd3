"""The parts of `benchmarks.tracking`."""
