"""Choices that the checker makes in plain floats. Any answer is sound; a poor one costs a proof."""
