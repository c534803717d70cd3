"""Seeded edits of a parsed document, and of a file's bytes."""

import copy
import math
from collections import defaultdict
from collections.abc import Iterator
from random import Random
from typing import Any

Place = tuple[str | int, ...]

CANARY = "canary"  # a file that exists only if a text was run as code
_FLOATS = [0.0, -1.0, 1e308, -1e308, 1e154, 1e30, 1e-30, 1e-160, 5e-324, math.nan, math.inf]
_INTEGERS = [0, -1, 1, 2, 3, 17, 65, 10**6, 2**31, 2**63, -(2**63) - 1, 10**400]
_TEXTS = [
    *("", ".", "0..", "f..", "0" * 99, "1/0", "-0", "9" * 400, "1/" + "9" * 400, "\ud800", "\0"),
    *("$\\frac{$", "<script>", "a\nb", "x" * 5000, "1/x1", "log(x1)", "exp(exp(exp(9 + x1)))"),
    *("9**9**9**9", "-" * 700 + "x1", "((x1**64)**64)**64", f"open('{CANARY}', 'w')"),
]
_STRANGERS = [None, True, 0, 1.5, "text", [], [[]], [0], [[1, 2], [3]], {}, {"kind": "region"}]


def places(node: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    yield place, node
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from places(child, (*place, key))


def _field(place: Place) -> tuple[str, ...]:
    return tuple(key if isinstance(key, str) else "*" for key in place)


class Editor:
    """`donors` give the parts and the tags that are swapped in."""

    def __init__(self, donors: list[Any]) -> None:
        self._parts: dict[tuple[str, ...], list[Any]] = defaultdict(list)
        for donor in donors:
            for place, node in places(donor):
                self._parts[_field(place)[-1:]].append(node)

    def edited(self, document: Any, random: Random) -> tuple[Any, str]:
        """A copy with one to three edits, and their description."""
        document = copy.deepcopy(document)
        notes = [self._edit(document, random) for _ in range(random.choice([1, 1, 1, 2, 3]))]
        return document, "; ".join(notes)

    def _edit(self, document: Any, random: Random) -> str:
        """Each field is as likely as another, however many numbers it holds."""
        fields = defaultdict(list)
        for place, _ in list(places(document))[1:]:
            fields[_field(place)].append(place)
        if not fields:
            return "nothing"
        *path, key = place = random.choice(random.choice(list(fields.values())))
        parent, name = document, ".".join(map(str, place))
        for step in path:
            parent = parent[step]
        if (draw := random.random()) < 0.04:
            del parent[key]
            return f"{name} dropped"
        if draw < 0.1:
            new = random.choice(_STRANGERS)
        elif draw < 0.25 or parent[key] is None or isinstance(parent[key], dict):
            new = random.choice(self._parts[_field(place)[-1:]] or _STRANGERS)
        else:
            new = _changed(parent[key], random)
        parent[key] = copy.deepcopy(new)
        return f"{name} = {ascii(new)[:60]}"


def _changed(node: Any, random: Random) -> Any:
    if isinstance(node, bool):
        return not node
    if isinstance(node, int):
        return random.choice([*_INTEGERS, node + 1, node - 1])
    if isinstance(node, float):
        near = [node * factor for factor in (-1, 0.1, 0.5, 0.9, 1.01, 1.1, 2, 10)]
        return random.choice([*_FLOATS, *near, random.choice(_INTEGERS)])
    if isinstance(node, str):
        cut = random.randrange(len(node) + 1)
        damaged = [node[:cut], node * 2, node[:cut] + random.choice("01.-") + node[cut + 1 :]]
        return random.choice(random.choice([_TEXTS, damaged]))
    if random.random() < 0.3:
        return _scaled(node, random.choice([0.0, -1.0, 0.5, 2.0, 1e-300, 1e-150, 1e150, 1e300]))
    longer = [node + node[-1:], node * 2, node * 17, [*node, 0.5]]
    return random.choice([[], node[:1], node[1:], node[:-1], node[::-1], [node], *longer])


def _scaled(node: Any, factor: float) -> Any:
    if isinstance(node, list):
        return [_scaled(each, factor) for each in node]
    return node * factor if isinstance(node, float) else node


def damaged(content: bytes, random: Random) -> tuple[bytes, str]:
    start = random.randrange(len(content))
    head, tail, text = content[:start], content[start:], content.decode()
    ways = {
        "cut short": head,
        "a byte changed": head + random.randbytes(1) + tail[1:],
        "a digit put in": head + random.choice([b"9", b"-", b"e9", b"0" * 5000]) + tail,
        "bytes dropped": head + tail[random.randrange(1, 40) :],
        "bytes repeated": head + tail[: random.randrange(1, 40)] + tail,
        "brackets opened": head + b"[" * 5000 + tail,
        "twice over": content * 2,
        "BOM": text.encode("utf-8-sig"),
        "UTF-16": text.encode("utf-16"),
        "CRLF": content.replace(b"\n", b"\r\n"),
    }
    way = random.choice(list(ways))
    return ways[way], f"{way} at {start}"
