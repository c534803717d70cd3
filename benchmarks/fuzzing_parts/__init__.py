"""The parts of `benchmarks.fuzzing`."""
