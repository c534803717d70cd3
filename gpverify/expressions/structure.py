"""How a system is put together from known formulas, a model and a controller."""

from collections.abc import Sequence

from gpverify.arithmetic import Arithmetic, Boxes
from gpverify.arithmetic.boxes import MOST_AXES
from gpverify.errors import InputError
from gpverify.expressions.algebras import Sloped, sloped_states
from gpverify.expressions.formula import Algebra, Formula, Value
from gpverify.records import Record

MOST_NODES_IN_ALL = 30_000


class Structure(Record, frozen=True):
    """f(x, u) = known(x, u), plus output j of the model at features(x, u) in row `learned[j]`.

    A formula's variables are the states and then the inputs. Those of `controller`, which gives
    u, are the states alone.
    """

    states: tuple[str, ...]
    inputs: tuple[str, ...]
    units: tuple[str, ...]  # of the states and then the inputs; empty where none is given
    known: tuple[Formula, ...] | None
    features: tuple[Formula, ...]
    learned: tuple[int, ...]
    controller: tuple[Formula, ...] | None

    def __post_init__(self) -> None:
        names, count = self.names, len(self.states)
        if not 1 <= count <= MOST_AXES or len(self.inputs) > MOST_AXES:
            raise InputError(f"a system has from 1 to {MOST_AXES} states, and no more inputs")
        if not all(text.isprintable() for text in names + self.units) or "" in names:
            raise InputError(f"each name and unit must be one line of text: {names + self.units}")
        if len(set(names)) < len(names):
            raise InputError(f"states and inputs need names of their own, but are {list(names)}")
        if len(self.units) != len(names):
            raise InputError(f"give a unit for each of {list(names)}, not {list(self.units)}")
        if len(set(self.learned) & set(range(count))) < len(self.learned):
            raise InputError("each output of the model must add to a state of its own")
        if self.known is None and len(self.learned) < count:
            raise InputError(
                f"the model has {len(self.learned)} outputs for {count} states; give the other "
                "states' dynamics as known="
            )
        formulas = *(self.known or ()), *self.features, *(self.controller or ())
        if sum(each.size for each in formulas) > MOST_NODES_IN_ALL:
            raise InputError(f"a system's formulas are limited to {MOST_NODES_IN_ALL} nodes in all")
        _require_formulas("known", self.known, count, len(names))
        _require_formulas("features", self.features, len(self.features), len(names))
        _require_formulas("the controller", self.controller, len(self.inputs), count)

    @property
    def names(self) -> tuple[str, ...]:
        return self.states + self.inputs

    @property
    def is_black_box(self) -> bool:
        """Whether f is the model alone, of the states and then the inputs."""
        plain = tuple(map(Formula.variable, range(len(self.names))))
        in_order = self.learned == tuple(range(len(self.states)))
        return self.known is None and self.features == plain and in_order

    def label(self, index: int) -> str:
        """A name with its unit."""
        return self.names[index] + (f" [{self.units[index]}]" if self.units[index] else "")

    def closed(self, states: Sequence[Value], algebra: Algebra[Value]) -> list[Value]:
        """The states, and then the inputs that the controller gives."""
        if self.inputs and self.controller is None:
            raise InputError(
                f"the system has the inputs {list(self.inputs)} but no controller; close the loop "
                "with system.with_controller(...), or with --control on the command line"
            )
        return [*states, *(law.evaluate(states, algebra) for law in self.controller or ())]

    def parts(
        self, variables: Sequence[Value], algebra: Algebra[Value]
    ) -> tuple[list[Value], list[Value]]:
        """The known dynamics and the features."""
        known = self.known or [Formula.number(0.0)] * len(self.states)
        return (
            [formula.evaluate(variables, algebra) for formula in known],
            [formula.evaluate(variables, algebra) for formula in self.features],
        )

    def over(self, boxes: Boxes, arithmetic: Arithmetic) -> tuple[Sloped, Sloped]:
        """The closed loop's known dynamics and features over boxes, each as a vector."""
        states, algebra = sloped_states(boxes, arithmetic)
        known, features = self.parts(self.closed(states, algebra), algebra)
        return Sloped.stack(known), Sloped.stack(features or [algebra.zero])

    def with_states(self, dynamics: tuple[Formula, ...]) -> "Structure":
        """With further states z1, z2, ... that have these dynamics, in terms of all the states."""
        count, added = len(self.states), len(dynamics)
        moved = [Formula.variable(i + added * (i >= count)) for i in range(len(self.names))]
        known = self.known or (Formula.number(0.0),) * count
        return Structure(
            self.states + tuple(f"z{index + 1}" for index in range(added)),
            self.inputs,
            self.units[:count] + ("",) * added + self.units[count:],
            tuple(formula.substituted(moved) for formula in known) + dynamics,
            tuple(formula.substituted(moved) for formula in self.features),
            self.learned,
            None,
        )

    def equations(self) -> list[str]:
        """What f and u are, where f is more than the model."""
        lines = []
        if not self.is_black_box:
            arguments = ", ".join(feature.text(self.names) for feature in self.features)
            for axis, state in enumerate(self.states):
                terms = [] if self.known is None else [self.known[axis].text(self.names)]
                if axis in self.learned:
                    terms = [
                        *(t for t in terms if t != "0"),
                        f"gp{self.learned.index(axis)}({arguments})",
                    ]
                lines.append(f"f[{state}] = {' + '.join(terms)}")
        laws = zip(self.inputs, self.controller or (), strict=False)
        return lines + [f"{name} = {law.text(self.states)}" for name, law in laws]


def _require_formulas(
    name: str, formulas: tuple[Formula, ...] | None, count: int, variables: int
) -> None:
    if formulas is not None and len(formulas) != count:
        raise InputError(f"{name} must have {count} formulas, not {len(formulas)}")
    if any(max(each.variables, default=0) >= variables for each in formulas or ()):
        raise InputError(f"a formula of {name} names a variable that it may not use")
