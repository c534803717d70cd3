"""The files that cost most for their size, within the stated limits or just outside them."""

import json
import math
from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np

from benchmarks.fuzzing_parts.seeds import ROOT
from gpverify.arithmetic import Monomials
from gpverify.files import LARGEST_FILE

Document = dict[str, Any]
_X = {"op": "variable"}


def _seed(name: str) -> Document:
    return json.loads((ROOT / "certificates" / f"{name}.cert").read_bytes())


def _of(op: str, *args: Document, **fields: Any) -> Document:
    return {"op": op, "args": args, **fields}


def _number(value: object) -> Document:
    return {"op": "number", "value": str(value)}


def _variables(count: int) -> list[Document]:
    return [_X | {"index": index} for index in range(count)]


def _known(formulas: list[Document], targets: str = "derivative") -> Document:
    count = len(formulas)
    names = {"states": [f"x{i}" for i in range(count)], "inputs": [], "units": [""] * count}
    structure = names | {"known": formulas, "features": [], "learned": [], "controller": None}
    rest = {"time_step": None, "rest_points": [], "gp": None}
    return {"targets": targets, "domain": [[-2, 2]] * count, "structure": structure} | rest


def _ball(count: int) -> Document:
    return {"kind": "quadratic", "matrix": np.eye(count).tolist(), "centre": [0] * count}


def region(count: int = 2, splits: str = ".", **claim: Any) -> Document:
    """About dx/dt = -x."""
    document = _seed("region-mean")
    document["model"] = _known([_of("product", _number(-1), x) for x in _variables(count)])
    levels = {"inner": 0.5, "outer": 1, "decay": 0, "box": [[-1.5, 1.5]] * count}
    document["claim"] = {"kind": "region", "band": None, "lyapunov": _ball(count)} | levels | claim
    return document | {"evidence": {"kind": "region", "splits": splits}}


def with_known(formula: Document, count: int = 2) -> Document:
    return region(count) | {"model": _known([formula] * count)}


def with_expression(formula: Document, count: int = 2) -> Document:
    return region(lyapunov={"kind": "expression", "expression": formula, "centre": [0] * count})


def full_tree(levels: int, axes: int) -> str:
    return "".join(f"{level % axes:x}" * 2**level for level in range(levels)) + "." * 2**levels


def _sliver_tree() -> Document:
    """The most nodes, all of whose leaves fail."""
    document = with_known(_X, 16)
    document["claim"]["box"] = [[-1, 1]] * 16
    document["evidence"]["splits"] = "0" * 9_999_999 + "." * 10_000_000
    return document


def everywhere(formula: Document, count: int, degree: int = 2, targets: str = "next") -> Document:
    document = _seed("global") | {"model": _known([formula] * count, targets)}
    document["claim"]["lyapunov"] |= {
        "degree": degree,
        "coefficients": [0.1] * math.comb(count + degree, count),
        "centre": [0] * count,
        "scales": [1] * count,
    }
    return document


def power_of_sum(count: int, exponent: int) -> Document:
    return _of("power", _of("sum", _number("1/3"), *_variables(count)), index=exponent)


def nested_powers(base: Document, depth: int) -> Document:
    return nested_powers(_of("power", base, index=64), depth - 1) if depth else base


def long_gram(rows: int, digits: int) -> Document:
    random, document = Random(0), _seed("global")
    document["evidence"]["value"] = {
        "monomials": Monomials.up_to(2, 17).exponents[1 : 1 + rows].tolist(),
        "rows": [
            [f"1/{random.randrange(10 ** (digits - 1), 10**digits)}" for _ in range(row + 1)]
            for row in range(rows)
        ],
    }
    return document


def _many_grams() -> Document:
    document = json.loads((ROOT / "tests" / "frozen" / "v1-squares.cert").read_bytes())
    document["evidence"]["squares"]["grams"] = [[{"monomials": [[0, 0]], "rows": [["1"]]}] * 10**5]
    return document


def many_rows(outputs: int, rows: int, **fields: Any) -> Document:
    """With a band, so that each output's kernel matrix is needed."""
    document = region(outputs, band={"beta": [1], "disturbance": [0]})
    gp = document["model"]["gp"] = _seed("region-mean")["model"]["gp"]
    kernel = gp["outputs"][0]["kernel"] | {"lengthscales": [1]}
    zeros = {"targets": [0] * rows, "weights": [0] * rows, "prior_mean": 0, "prior_slopes": [0]}
    gp["outputs"] = [gp["outputs"][0] | zeros | {"kernel": kernel} | fields] * outputs
    gp["tables"] = [np.linspace(-2, 2, rows)[:, None].tolist()]
    document["model"]["structure"] |= {"features": [_X], "learned": list(range(outputs))}
    return document


def edited(name: str, path: str, change: Callable[[Any], Any]) -> Document:
    parent = document = _seed(name)
    *steps, key = path.split(".")
    for step in steps:
        parent = parent[step]
    parent[key] = change(parent[key])
    return document


def _more_points(name: str, count: int) -> Document:
    more = np.random.default_rng(0).uniform(-1, 1, (count, 16))
    return edited(name, "claim.points", lambda old: old + more[:, : len(old[0])].tolist())


def _extreme_rates() -> Document:
    document = _seed("tracking")
    document["controller"] |= {"gains": [1e9], "poles": [1e-9]}
    document["controller"]["learning"]["margin"] = 1 - 2**-53
    document["evidence"]["pieces"] = 2**18
    document["evidence"]["stages"] = [document["evidence"]["stages"][0] | {"since": 1e300}] * 8
    return document


def _long_tube(count: int, steps: int, tree: str) -> Document:
    """Its sets' entries span the range of floats, which makes exact algebra slow."""
    document = _seed("tube") | {"model": _known([_number(0)] * count, "next")}
    matrix = np.eye(count) + 1e-300 * np.random.default_rng(0).random() * (1 - np.eye(count))
    ball = _ball(count) | {"matrix": matrix.tolist()}
    document["claim"] |= {"band": None, "start": [[0, 1]] * count, "sets": [ball] * steps}
    document["evidence"]["splits"] = [tree] * (steps - 1) + ["0"]
    return document


def _filled(item: bytes) -> bytes:
    return b"[" + (item + b",") * (LARGEST_FILE // (len(item) + 1) - 1) + b"0]"


COSTLY: dict[str, Callable[[], Document | bytes]] = {
    "256 MiB of empty lists": lambda: _filled(b"[]"),
    "256 MiB of short numbers": lambda: _filled(b"0.1"),
    "256 MiB of texts": lambda: _filled(b'"fourteen chars"'),
    "256 MiB of long integers": lambda: _filled(b"9" * 4000),
    "one wide text": lambda: '"\U0001f600'.encode() + b"a" * (LARGEST_FILE - 9) + b'"',
    "deep nesting": lambda: b"[" * 900_000,
    "16 outputs of 10,000 rows": lambda: many_rows(16, 10_000),
    "a spread of 300,000 rows": lambda: many_rows(
        1, 1, approximation={"spread": [[1]] * 300_000, "variance": 0}
    ),
    "20,000,000 nodes in 16 states": _sliver_tree,
    "nested powers": lambda: with_known(nested_powers(_X, 60)),
    "a sum of 5,000 powers": lambda: with_known(_of("sum", *[nested_powers(_X, 1)] * 4999)),
    "16 sums of 10,000 terms": lambda: with_known(_of("sum", *[_of("sin", _X)] * 4999), 16),
    "V of 10,000 factors": lambda: with_expression(_of("product", *[_X] * 9999)),
    "V of 100,000 states": lambda: with_expression(_of("sum", *[_X] * 9999), 100_000),
    "30,000 nodes in all": lambda: with_known(_of("sum", *[_of("sin", _X)] * 4999), 3),
    "300,000 constraints": lambda: region(safe=[_number(1)] * 300_000),
    "300,000 features": lambda: edited(
        "region-mean", "model.structure.features", lambda _: [_X] * 300_000
    ),
    "300,000 rest points": lambda: edited(
        "region-plant", "model.rest_points", lambda _: [[0, 0]] * 300_000
    ),
    "a power of 16 variables": lambda: everywhere(power_of_sum(16, 24), 16),
    "V after a step": lambda: everywhere(power_of_sum(8, 4), 8, degree=4),
    "powers of a long rational": lambda: everywhere(nested_powers(_number("7" * 400), 9), 2),
    "a Gram matrix of long rationals": lambda: long_gram(150, 1000),
    "100,000 Gram matrices": _many_grams,
    "9,000 planned points": lambda: _more_points("planned", 9000),
    "900,000 planned points": lambda: _more_points("planned", 900_000),
    "900,000 covering points": lambda: _more_points("covering", 900_000),
    "extreme rates and times": _extreme_rates,
    "cells on 3,000,000 axes": lambda: region(cells={"counts": [9] * 3_000_000, "runs": [0]}),
    "cells on 10 axes": lambda: region(10, cells={"counts": [1] * 10, "runs": [0, 1]}),
    "1,000 trees of 2,000 nodes": lambda: _long_tube(2, 1000, full_tree(10, 2)),
    "1,000 sets in 16 states": lambda: _long_tube(16, 1000, "."),
    "30,000 sets in 16 states": lambda: _long_tube(16, 30_000, "."),
}


UNBOUNDED = {"16 outputs of 10,000 rows"}
"""A legitimate model whose kernel matrices need 13 GB. No limit refuses it."""


def content_of(name: str) -> bytes:
    made = COSTLY[name]()
    return made if isinstance(made, bytes) else json.dumps(made).encode()
