"""From SymPy expressions and from text to formulas. Text is parsed, and never run."""

import ast
import numbers
import unicodedata
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from gpverify.arrays import finite_number
from gpverify.errors import InputError
from gpverify.expressions.formula import FUNCTIONS, HIGHEST_POWER, Formula

_CALLS = (*FUNCTIONS, "abs", "max", "min", "clip")
_SYMPY_NAMES = {
    "Add": "sum",
    "Mul": "product",
    "Abs": "abs",
    "Max": "max",
    "Min": "min",
    "Pi": "pi",
}
_LONGEST_TEXT, _MOST_SYNTAX = 20_000, 1500


def read_formula(source: Any, names: Sequence[str]) -> Formula:
    """A SymPy expression, a number or a text, whose symbols are the given names."""
    if isinstance(source, Formula):
        if max(source.variables, default=-1) >= len(names):
            raise InputError(f"a formula names a variable beyond {list(names)}")
        return source
    if isinstance(source, str):
        if source in names:
            return _named(source, names)
        return _from_text(source, names, _from_syntax)
    if type(source).__module__.startswith("sympy"):
        return _from_sympy(source, names)
    if isinstance(source, numbers.Real):
        return Formula.number(finite_number(source, "a formula's number"))
    raise InputError(f"a formula must be a SymPy expression or a text, not {source!r}")


def read_exclusion(source: Any, names: Sequence[str]) -> Formula:
    """A formula that is positive only outside the closure of a set, given by inequalities."""
    if not isinstance(source, str):
        kind = type(source).__name__
        if kind in ("And", "Or"):
            return _call(
                "max" if kind == "And" else "min",
                tuple(read_exclusion(a, names) for a in source.args),
            )
        if not hasattr(source, "gts"):
            raise InputError(f"a set to avoid must be an inequality, as x >= 1, not {source!r}")
        return read_formula(source.lts, names) + -read_formula(source.gts, names)
    return _from_text(source, names, _exclusion)


def _from_text(
    text: str, names: Sequence[str], read: Callable[[ast.expr, Sequence[str]], Formula]
) -> Formula:
    try:
        return read(_parsed(text), _as_parsed(names))
    except RecursionError:
        raise InputError(f"the formula {text[:80]!r} is nested too deeply") from None


def _exclusion(node: ast.expr, names: Sequence[str]) -> Formula:
    match node:
        case ast.BoolOp(op, values):
            return _call(
                "max" if isinstance(op, ast.And) else "min",
                tuple(_exclusion(v, names) for v in values),
            )
        case ast.Compare(left, ops, others) if all(
            isinstance(op, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for op in ops
        ):
            sides = [_from_syntax(each, names) for each in (left, *others)]
            pairs = zip(ops, sides, sides[1:], strict=False)
            gaps = tuple(
                a + -b if isinstance(op, ast.Lt | ast.LtE) else b + -a for op, a, b in pairs
            )
            return _call("max", gaps) if gaps[1:] else gaps[0]
    raise InputError(
        f"a set to avoid must be an inequality, as x >= 1, not {ast.unparse(node)[:80]!r}"
    )


def _parsed(text: str) -> ast.expr:
    if len(text) > _LONGEST_TEXT:
        raise InputError(f"a formula is limited to {_LONGEST_TEXT} characters")
    try:
        tree = ast.parse(text.strip().replace("^", "**"), mode="eval")
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise InputError(f"cannot read the formula {text[:80]!r}: {error}") from None
    if sum(1 for _ in ast.walk(tree)) > _MOST_SYNTAX:
        raise InputError(f"a formula in text is limited to {_MOST_SYNTAX} parts")
    return tree.body


def _named(name: str, names: Sequence[str]) -> Formula:
    if name not in names:
        raise InputError(f"a formula uses {name!r}, but the only names here are {list(names)}")
    return Formula.variable(list(names).index(name))


def _as_parsed(names: Sequence[str]) -> list[str]:
    """Python's parser folds look-alike letters, such as the two forms of mu."""
    folded = [unicodedata.normalize("NFKC", name) for name in names]
    if len(set(folded)) < len(folded):
        raise InputError(f"two of the names {list(names)} are the same letter in different forms")
    return folded


def _from_sympy(node: Any, names: Sequence[str]) -> Formula:
    """Walks the tree by its attributes, so that the checker need not import SymPy."""
    kind = type(node).__name__
    if getattr(node, "is_Symbol", False):
        return _named(node.name, names)
    if getattr(node, "is_Rational", False):
        return Formula.number(Fraction(int(node.p), int(node.q)))
    if kind == "Float":
        return Formula.number(finite_number(float(node), "a formula's number"))
    if kind == "Exp1":
        return Formula("exp", (Formula.number(1.0),))
    op = _SYMPY_NAMES.get(kind, kind)
    if op not in (*_CALLS, "sum", "product", "pi", "Pow"):
        raise InputError(f"a formula cannot use {kind}; it may use {', '.join(_CALLS)} and powers")
    args = tuple(_from_sympy(each, names) for each in node.args)
    return _raised(*args) if op == "Pow" else _call(op, args)


def _from_syntax(node: ast.expr, names: Sequence[str]) -> Formula:
    match node:
        case ast.Constant(int(value) | float(value)) if not isinstance(value, bool):
            number = finite_number(value, "a number")
            return Formula.number(Fraction(value) if isinstance(value, int) else number)
        case ast.Name("pi") if "pi" not in names:
            return Formula("pi")
        case ast.Name(name):
            return _named(name, names)
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            inner = _from_syntax(operand, names)
            return -inner if isinstance(sign, ast.USub) else inner
        case ast.BinOp(
            left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow() as op, right
        ):
            return _binary(op, _from_syntax(left, names), _from_syntax(right, names))
        case ast.Call(ast.Name(name), args, []) if name.lower() in _CALLS:
            return _call(name.lower(), tuple(_from_syntax(each, names) for each in args))
    raise InputError(
        f"a formula cannot use {ast.unparse(node)[:80]!r}; "
        f"it may use + - * / ** and {', '.join(_CALLS)}"
    )


def _binary(op: ast.operator, left: Formula, right: Formula) -> Formula:
    match op:
        case ast.Add():
            return left + right
        case ast.Sub():
            return left + -right
        case ast.Mult():
            return left * right
        case ast.Div() if right.op == "number" and Fraction(right.value):
            if left.op == "number":
                return Formula.number(Fraction(left.value) / Fraction(right.value))
            return left * Formula.number(1 / Fraction(right.value))
        case ast.Div():
            return left * Formula("reciprocal", (right,))
    return _raised(left, right)


def _call(op: str, args: tuple[Formula, ...]) -> Formula:
    if op in ("max", "min") and len(args) > 2:
        return Formula(op, (args[0], _call(op, args[1:])))
    return Formula(op, args)


def _raised(base: Formula, exponent: Formula) -> Formula:
    """Whole and half powers keep their form. Any other needs a positive base."""
    power = Fraction(exponent.value) if exponent.op == "number" else None
    if not power or power.denominator > 2 or abs(power.numerator) > HIGHEST_POWER:
        return (
            Formula.number(1.0)
            if power == 0
            else Formula("exp", (exponent * Formula("log", (base,)),))
        )
    result = Formula("sqrt", (base,)) if power.denominator == 2 else base
    if abs(power.numerator) > 1:
        result = Formula("power", (result,), index=abs(power.numerator))
    return result if power > 0 else Formula("reciprocal", (result,))
