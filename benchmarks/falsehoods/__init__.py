"""Slightly false claims. Each kind of claim has a module here, with `trials(random, folder)`."""

from typing import NamedTuple


class Trial(NamedTuple):
    kind: str
    is_true: bool  # a false claim is confirmed by the oracle; a true one is only likely
    verdict: str
