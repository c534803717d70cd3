"""Stable motions from demonstrations. Nothing here is trusted: `runtime` guards each step."""
