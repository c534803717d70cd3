"""Each function of the closed list with its first three derivatives, for balls or plain floats."""

from collections.abc import Iterator
from typing import Any

from gpverify.arithmetic.ball import apply


def derivatives(name: str, x: Any) -> Iterator[Any]:
    """f(x), f'(x), f''(x) and f'''(x), each computed once it is asked for."""
    match name:
        case "exp":
            yield from [apply("exp", x)] * 4
        case "sin" | "cos":
            yield (value := apply(name, x))
            yield (slope := apply("cos", x) if name == "sin" else -apply("sin", x))
            yield from (-value, -slope)
        case "log":
            yield apply("log", x)
            yield from derivatives("reciprocal", x)
        case "reciprocal" | "sqrt":
            inverse, power = apply("reciprocal", x), -1.0 if name == "reciprocal" else 0.5
            # Through the logarithm, a root of a number that may be negative stays unknown.
            value = inverse if name == "reciprocal" else apply("exp", apply("log", x) * 0.5)
            for step in range(4):
                yield value
                value = value * inverse * (power - step)
        case "tan" | "tanh":
            sign = 1.0 if name == "tan" else -1.0
            yield (value := apply("sin", x) / apply("cos", x) if name == "tan" else apply(name, x))
            yield (slope := value * value * sign + 1.0)
            yield value * slope * (2 * sign)
            yield slope * (value * value * 6.0 + 2 * sign)
        case "atan":
            yield apply("arctan", x)
            cosine = apply("cos", apply("arctan", x))  # keeps the slope in [0, 1] on wide balls
            yield (slope := cosine * cosine)
            yield x * slope * slope * -2.0
            yield slope * slope * (slope * -8.0 + 6.0)
