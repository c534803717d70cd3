"""Each way to leave one thing out of a function: a term, a remainder, a rounding or a condition."""

import ast
import copy
import gc
import importlib
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType

PACKAGE = Path(__file__).parents[2] / "gpverify"
TRUSTED = ["arithmetic", "expressions", "kernels", "gp", "bounds"]
TRUSTED += ["lyapunov", "systems", "runtime", "claims"]
_ROUNDERS = {"above", "below", "rounded_up", "rounded_down", "nextafter"}
_EXTREMES = {"maximum", "minimum", "fmax", "fmin"}
_UNCHECKED = ast.Raise, ast.Assert, ast.JoinedStr, ast.Slice, ast.arguments


@dataclass(frozen=True)
class Mutant:
    function: str  # as "gp/sums.py:Sums.split"
    line: int
    kind: str
    change: str
    node: ast.AST
    replacement: ast.AST

    @property
    def name(self):
        return f"{self.function}: {self.change}"

    def apply(self):
        """In this process, for good."""
        path, name = self.function.split(":")
        importlib.import_module(f"gpverify.{path.removesuffix('.py').replace('/', '.')}")
        tree = copy.deepcopy(syntax_of(path), {id(self.node): self.replacement})
        module = compile(ast.fix_missing_locations(tree), str(PACKAGE / path), "exec")
        code = next(each for each in _codes(module) if each.co_qualname == name)
        for function in _functions()[code.co_filename, name]:
            function.__code__ = code


def prepare():
    """Before forking, so that no child has to list the functions."""
    _functions()
    gc.freeze()


@cache
def syntax_of(path):
    return ast.parse((PACKAGE / path).read_text("utf-8"))


def definitions(path):
    """Functions and methods, by their qualified names."""
    for node in syntax_of(path).body:
        prefix, members = (
            (f"{node.name}.", node.body) if type(node) is ast.ClassDef else ("", [node])
        )
        yield from ((prefix + m.name, m) for m in members if isinstance(m, ast.FunctionDef))


def mutants_of(path):
    """Functions that only put things into words are left alone."""
    for name, definition in definitions(path):
        if ast.unparse(definition.returns) in ("str", "list[str]"):
            continue
        seen = Counter()
        for statement in definition.body:
            for kind, node, replacement, change in _edits(statement, accepts=True):
                seen[change] += 1
                numbered = change + f" #{seen[change]}" * (seen[change] > 1)
                yield Mutant(f"{path}:{name}", node.lineno, kind, numbered, node, replacement)


def _edits(node, accepts):
    """`accepts` says whether it is a true value here that lets a claim pass."""
    if isinstance(node, _UNCHECKED) or _called(node) in ("Failure", "Undecided", "range", "slice"):
        return
    for kind, replacement, change in _own_edits(node, accepts):
        yield kind, node, replacement, change
    flips = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not | ast.Invert)
    for field, value in ast.iter_fields(node):
        is_guard = field == "test" and _is_guard(node)
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in ("annotation", "returns", "slice"):
                yield from _edits(child, not is_guard and accepts != flips)


def _own_edits(node, accepts):
    match node:
        case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
            yield "term", left, f"no {'+' if type(op) is ast.Add else '-'} {_short(right)}"
            is_sum = isinstance(getattr(left, "op", None), ast.Add | ast.Sub)
            if isinstance(op, ast.Add) and not is_sum and not isinstance(left, ast.Constant):
                yield "term", right, f"no {_short(left)} +"
        case ast.BinOp(left, ast.Mult(), ast.Name("_SLACK")):
            yield "rounding", left, "no * _SLACK"
        case ast.AugAssign(_, ast.Add() | ast.Sub() | ast.Mult()):
            yield "term", ast.Pass(), f"no {_short(node)}"
        case ast.Call(ast.Attribute(ball, "widened"), [radius]):
            yield "remainder", ball, f"no widened({_short(radius)})"
        case ast.Call(ast.Attribute(ball, "upper" | "lower" | "magnitude" as end), []):
            middle = f"(lambda it: getattr(it, 'constant', it))({ast.unparse(ball)}).estimate()"
            source = f"abs({middle})" if end == "magnitude" else middle
            yield "midpoint", _parsed(source), f"the middle for {_short(ball)}.{end}()"
        case ast.Call(_, [value, *_]) if _called(node) in _ROUNDERS:
            plain = (
                value if _called(node) == "nextafter" else _parsed(f"float({ast.unparse(value)})")
            )
            yield "rounding", plain, f"no {_called(node)} on {_short(value)}"
        case ast.Call(_, [first, second]) if _called(node) in _EXTREMES:
            yield "condition", first, f"no {_called(node)} with {_short(second)}"
        case ast.Call(_, [ast.Starred(pair)]) if _called(node) in _EXTREMES:
            first = _parsed(f"next(iter({ast.unparse(pair)}))")
            yield "condition", first, f"no {_called(node)} over {_short(pair)}"
        case ast.Call(_, [mask, *sides]) if _called(node) == "where" and len(sides) == 2:
            for kept, lost in (sides, sides[::-1]):
                if ast.unparse(lost) in ("np.inf", "np.nan"):
                    yield "condition", kept, f"no {_short(lost)} by {_short(mask)}"
        case ast.Call(ast.Attribute(mask, "all" | "any" as name)) if accepts == (name == "all"):
            other = ast.Attribute(mask, "any" if accepts else "all", ast.Load())
            yield (
                "condition",
                ast.Call(other, node.args, node.keywords),
                f"{other.attr} of {_short(mask)}",
            )
        case ast.If(test, body, others) if _is_guard(node) or type(body[-1]) is ast.Return:
            yield "condition", ast.If(_forced(test, False), body, others), f"no if {_short(test)}"
            if not _is_guard(node):
                always = ast.If(_forced(test, True), body, others)
                yield "condition", always, f"always as if {_short(test)}"
        case ast.IfExp(test) if "Failure(" in ast.unparse(node) or "Failure)" in _short(test):
            yield "condition", ast.Constant(None), f"no failure by {_short(test)}"
        case ast.Return(ast.BoolOp(ast.Or(), checks)) if "failure" in ast.unparse(node).lower():
            for lost in (each for each in checks if _called(each) != "Proof"):
                kept = [ast.Constant(None) if each is lost else each for each in checks]
                yield "condition", ast.Return(ast.BoolOp(ast.Or(), kept)), f"no {_short(lost)}"
        case ast.BoolOp(op, values) if accepts == isinstance(op, ast.And):
            for lost in values:
                kept = [_forced(each, accepts) if each is lost else each for each in values]
                yield "condition", ast.BoolOp(op, kept), f"no {_short(lost)}"
        case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as op, right) if accepts == isinstance(
            op, ast.BitAnd
        ):
            yield "condition", left, f"no {_short(right)}"
            yield "condition", right, f"no {_short(left)}"
        case ast.AugAssign(_, ast.BitAnd()):
            yield "condition", ast.Pass(), f"no {_short(node)}"
        case ast.Compare(left, [_, _, *_] as ops, others) if accepts:
            first, last = (
                ast.Compare(left, ops[:1], others[:1]),
                ast.Compare(others[-2], ops[-1:], others[-1:]),
            )
            yield "condition", ast.Compare(others[0], ops[1:], others[1:]), f"no {_short(first)}"
            yield "condition", ast.Compare(left, ops[:-1], others[:-1]), f"no {_short(last)}"
        case ast.Expr(call) if _called(call).lstrip("_").startswith(("require", "refuse")):
            yield "condition", ast.Pass(), f"no {_short(call)}"


def _forced(test, outcome):
    """A constant in place of a test, which still binds the names that the test does."""
    binds = any(isinstance(each, ast.NamedExpr) for each in ast.walk(test))
    return _parsed(f"({ast.unparse(test)}, {outcome})[1]") if binds else ast.Constant(outcome)


def _is_guard(node):
    """An `if` that ends in a refusal or an alarm."""
    match node:
        case ast.If(body=[*_, ast.Raise()]):
            return True
        case ast.If(
            body=[*_, ast.Return(ast.Constant(False) | ast.Name("failure" | "fault" | "deviation"))]
        ):
            return True
        case ast.If(body=[*_, ast.Return(call) | ast.Expr(call)]):
            return _called(call) in ("Failure", "report")
    return False


def _called(node):
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "id", "") or getattr(function, "attr", "")


def _parsed(source):
    return ast.parse(source, mode="eval").body


def _short(node):
    text = ast.unparse(node)
    return text if len(text) <= 70 else f"{text[:40]} ... {text[-25:]}"


def _codes(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes(constant)


@cache
def _functions():
    found = {}
    for each in gc.get_objects():
        if type(each) is FunctionType:
            code = each.__code__
            found.setdefault((code.co_filename, code.co_qualname), []).append(each)
    return found
