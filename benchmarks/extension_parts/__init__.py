"""The parts of `benchmarks.extensions`."""
