"""The parts of `benchmarks.motions`."""
