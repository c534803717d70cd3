"""What a structure means, and each way in which one is refused."""

import pytest
from msgspec.structs import replace

from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.expressions.structure import Structure

X, Y, U, BEYOND = map(Formula.variable, range(4))
ZERO, LONG = Formula.number(0.0), Formula("sum", (X,) * 9000)
PLAIN = Structure(("x", "y"), ("u",), ("m", "m/s", "N"), None, (X, Y, U), (0, 1), None)
MANY = tuple("abcdefghijklmnopq")


@pytest.mark.parametrize(
    "changes", [{"known": (Y, U)}, {"features": (Y, X, U)}, {"learned": (1, 0)}]
)
def test_only_the_model_alone_and_in_order_is_a_black_box(changes):
    assert PLAIN.is_black_box
    assert not replace(PLAIN, **changes).is_black_box


def test_further_states_come_before_the_inputs():
    wider = replace(PLAIN, known=(Y, U)).with_states((X,))
    assert list(map(wider.label, range(4))) == ["x [m]", "y [m/s]", "z1", "u [N]"]
    assert [each.text(wider.names) for each in wider.known] == ["y", "u", "x"]
    assert [each.text(wider.names) for each in wider.features] == ["x", "y", "u"]


def test_an_open_loop_has_no_inputs_to_give():
    with pytest.raises(InputError, match="no controller"):
        PLAIN.closed([1.0, 2.0], None)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"states": ()}, "from 1 to 16 states"),
        ({"states": MANY}, "from 1 to 16 states"),
        ({"inputs": MANY}, "no more inputs"),
        ({"states": ("x", "y\nproved")}, "one line"),
        ({"inputs": ("",)}, "one line"),
        ({"units": ("m", "m\nproved", "N")}, "one line"),
        ({"inputs": ("x",)}, "names of their own"),
        ({"units": ("m", "m")}, "a unit for each"),
        ({"learned": (0, 0)}, "a state of its own"),
        ({"learned": (0, -1)}, "a state of its own"),
        ({"learned": (0, 2)}, "a state of its own"),
        ({"learned": (1,)}, "1 outputs for 2 states"),
        ({"known": (LONG, LONG), "features": (LONG,), "controller": (LONG,)}, "nodes in all"),
        ({"known": (ZERO,)}, "known must have 2"),
        ({"known": (X, BEYOND)}, "known names a variable"),
        ({"features": (BEYOND,)}, "features names a variable"),
        ({"controller": (X, Y)}, "controller must have 1"),
        ({"controller": (U,)}, "controller names a variable"),
    ],
)
def test_a_malformed_structure_names_its_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        replace(PLAIN, **changes)
