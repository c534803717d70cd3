"""Why the rules for sums of squares, supports and global claims give regions of attraction.

A region is {V <= outer} within a closed, bounded support. V need not be positive, and its sublevel
set may have other parts, of which nothing is claimed. The fence shows V > outer on the support's
boundary. In continuous time that suffices: a trajectory that leaves the support crosses its
boundary, so V first rises through the outer level inside the support, where V falls. A step can
jump the fence, so discrete time also needs x+ in the support.

For a global claim, V and minus its change are m' G m, each with a definite G and with monomials m
that vanish at the centre and include a power of every variable. So sublevel sets are compact. On
each ring between two positive levels V falls by a fixed amount, so V and the state tend to zero.
"""

import itertools

import sympy as sp

x, y, t = sp.symbols("x y t", real=True)
value, inner, outer, decay, slack, share = sp.symbols("V inner outer decay slack share", real=True)
half = sp.Rational(1, 2)

# The remainder shows that V's true change is below the surrogate's plus slack + share * V.
surrogate_change, room = sp.Symbol("c", real=True), sp.Symbol("room", positive=True)
worst = surrogate_change + slack + share * value
true_change = worst - room
squares = sp.symbols("s:3", nonnegative=True)
below, above = sp.symbols("below above", nonnegative=True)


def where(condition, within=sp.S.Reals):
    return sp.solveset(condition, x, sp.S.Reals) & within


def passes_as_definite(matrix):
    return all(each > 0 for each in (-matrix).charpoly().all_coeffs())


def test_the_first_obligation_gives_the_decrease():
    """In both time domains: the change is dV/dt or V(x+) - V(x)."""
    multiples = squares[1] * (outer - value) + squares[2] * (value - inner)
    (change,) = sp.solve(-worst - decay * value - squares[0] - multiples, surrogate_change)
    falling = (true_change + decay * value).subs(surrogate_change, change)
    assert sp.expand(falling.subs({outer: value + below, inner: value - above})).is_negative


def test_the_second_obligation_keeps_the_target():
    obligation = inner - value - worst
    (change,) = sp.solve(obligation - squares[0] - squares[1] * (inner - value), surrogate_change)
    overshoot = (value + true_change - inner).subs(surrogate_change, change)
    assert sp.expand(overshoot.subs(inner, value + below)).is_negative


def test_the_remainder_is_a_gradient_times_the_error_in_the_motion():
    """In discrete time it is the mean of that product from the surrogate's step to the true one."""
    lyapunov = x**4 + 3 * x * y**2 - y
    state, gradient = sp.Matrix([x, y]), sp.Matrix([lyapunov]).jacobian([x, y])
    motion, error = (sp.Matrix(sp.symbols(f"{name}:2")) for name in "me")

    def at(function, point):
        return function.subs(dict(zip(state, point, strict=True)), simultaneous=True)

    rates = [at(lyapunov, state + t * each).diff(t).subs(t, 0) for each in (motion + error, motion)]
    assert sp.expand(rates[0] - rates[1] - gradient.dot(error)) == 0
    between = sp.expand(at(gradient, state + motion + t * error).dot(error))
    excess = at(lyapunov, state + motion + error) - at(lyapunov, state + motion)
    assert sp.expand(excess - sp.Poly(between, t).integrate().eval(1)) == 0


def test_exact_formulas_do_not_excuse_the_remainder_where_v_is_negative():
    """Their remainder is zero, which is below slack + share * V only where that is positive.

    Both obligations hold here with a share of 5, yet 0 is thrown from the target out of the region.
    """
    lyapunov, low, high = x**2 - 1, sp.Rational(1, 32), sp.Rational(1, 16)
    landing = lyapunov.subs(x, 2 * (1 - x**2))
    bound = landing - lyapunov + sp.Rational(1, 64) + 5 * lyapunov
    target = where(lyapunov <= low)
    assert where(bound > 0, where(lyapunov <= high) & where(lyapunov >= low)).is_empty
    assert where(lyapunov + bound > low, target).is_empty
    assert 0 in target
    assert landing.subs(x, 0) > high


def test_the_characteristic_polynomial_decides_definiteness():
    """det(t I + G) is the product of t + l over G's eigenvalues l, which are real.

    Positive l give positive coefficients. Those leave no root at t >= 0, so no l <= 0.
    """
    rotation = sp.Matrix([[1, 2, 2], [2, 1, -2], [2, -2, 1]]) / 3
    eigenvalues = sp.symbols("l:3")
    polynomial = (t * sp.eye(3) + rotation * sp.diag(*eigenvalues) * rotation.T).det()
    assert sp.expand(polynomial - sp.prod(t + each for each in eigenvalues)) == 0
    for chosen in itertools.combinations_with_replacement([-3, -half / 50, 0, half, 7], 3):
        assert passes_as_definite(rotation * sp.diag(*chosen) * rotation.T) == (min(chosen) > 0)


def test_the_characteristic_polynomial_misleads_without_symmetry():
    """So a file stores only the lower triangle."""
    matrix, vector = sp.Matrix([[1, 4], [0, 1]]), sp.Matrix([1, -1])
    assert passes_as_definite(matrix)
    assert vector.dot(matrix * vector) < 0


def test_without_the_fence_a_trajectory_leaves_while_v_falls():
    """On the support [-1, 1], V = 2 - x falls along dx/dt = 1 and never reaches the level 1/2."""
    lyapunov, support, trajectory = 2 - x, sp.Interval(-1, 1), t
    assert lyapunov.subs(x, trajectory).diff(t) < 0
    assert where(lyapunov <= half, support).is_empty
    region = where(lyapunov <= 2, support)
    assert region & support.boundary == {1}
    assert trajectory.subs(t, 0) in region
    assert trajectory.subs(t, 2) not in support


def test_the_fence_keeps_a_flow_in_one_well():
    """The sublevel set has a second well, which the support [-1, 1] leaves out."""
    lyapunov, support = x**2 * (x - 2) ** 2, sp.Interval(-1, 1)
    region = where(lyapunov <= sp.Rational(9, 16), support)
    assert lyapunov.subs(x, 2) == 0
    assert (region & support.boundary).is_empty
    assert where(lyapunov.diff(x) * -x >= 0, region) == {0}


def test_a_step_can_jump_the_fence():
    """x+ = 2 + x / 4 lands lower in the other well, and then settles outside the sublevel set."""
    lyapunov, support, step = x**2 * (x - 2) ** 2, sp.Interval(-1, 1), 2 + x / 4
    high = sp.Rational(9, 16)
    region, landing = where(lyapunov <= high, support), lyapunov.subs(x, step)
    assert (region & support.boundary).is_empty
    # V(x+) <= V(x) / 2 gives both the decrease and V(x+) < inner on the target.
    ratio = sp.cancel(landing / lyapunov)
    assert where(ratio > half, region).is_empty
    assert step.subs(x, 0) not in support
    (rest,) = sp.solve(step - x, x)
    assert lyapunov.subs(x, rest) > high


def test_the_global_rule_on_a_nonlinear_system():
    """The Gram matrices are identities, on (x, y) and on (x, y^2)."""
    motion, lyapunov = sp.Matrix([-x / 2 + x * y, -(x**2) - y**3 / 2]), x**2 + y**2
    fall = -sp.Matrix([lyapunov]).jacobian([x, y]).dot(motion)
    assert sp.expand(fall - x**2 - y**4) == 0
    assert motion.subs({x: 0, y: 0}).is_zero_matrix


def test_the_global_rule_needs_a_power_of_every_variable():
    """Under dx/dt = -x and dy/dt = 0, V's fall is a square in x alone, and (0, 1) is at rest."""
    motion, lyapunov = sp.Matrix([-x, 0]), x**2 + y**2
    assert -sp.Matrix([lyapunov]).jacobian([x, y]).dot(motion) == 2 * x**2
    assert motion.subs({x: 0, y: 1}).is_zero_matrix


def test_the_global_rule_needs_v_to_grow_without_bound():
    """This V is positive, falls at every x but -1, 0 and 1, and falls as x escapes."""
    lyapunov, motion = x**2 / (1 + x**4), x * (x**2 - 1)
    assert where(sp.factor(lyapunov.diff(x) * motion) >= 0) == {-1, 0, 1}
    assert sp.Interval(2, sp.oo).is_subset(where(motion > 1))
    assert sp.limit(lyapunov, x, sp.oo) == 0


def test_a_discounted_cost_need_not_decrease():
    """V = c + g V(x+) gives V(x+) - V = ((1 - g) V - c) / g, which is positive where c is small.

    The system is stable: it moves y into x, four times as large, and is at rest after two steps.
    So a learned discounted cost is only a candidate, and is checked as any other V.
    """
    discount, cost, step = sp.Rational(9, 10), x**2 + y**2, {x: 4 * y, y: 0}

    def after(function):
        return function.subs(step, simultaneous=True)

    assert after(after(cost)) == 0
    total = cost + discount * after(cost)
    change = after(total) - total
    assert sp.expand(change - ((1 - discount) * total - cost) / discount) == 0
    assert change.subs({x: 0, y: 1}) > 0
