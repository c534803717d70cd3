"""Trajectories in plain floats. They prove nothing."""
