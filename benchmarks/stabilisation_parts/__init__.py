"""The parts of `benchmarks.stabilisation`."""
