"""Searches. They only propose: a bug here can cost time, but cannot make a false proof."""
