import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigh

from gpverify.arithmetic import FloatBall
from gpverify.claims.equilibrium import contracts


@given(st.integers(0, 2**32), st.booleans())
def test_contraction_is_proved_only_below_the_worst_corners_rate(seed, is_discrete):
    random = np.random.default_rng(seed)
    middle = -0.5 * np.eye(2) + random.normal(0, 0.05, (2, 2))
    radius, skew = random.uniform(0, 0.05, (2, 2)), random.uniform(-0.5, 0.5)
    matrix = np.array([[1, skew], [skew, random.uniform(0.7, 2)]])
    rates = []
    for signs in itertools.product([-1, 1], repeat=4):
        corner = middle + radius * np.reshape(signs, (2, 2))
        change = matrix @ corner + corner.T @ matrix + is_discrete * corner.T @ matrix @ corner
        rates.append(eigh(-change, matrix, eigvals_only=True)[0])
    jacobian = FloatBall.exact(middle).widened(radius)
    assert not contracts(jacobian, matrix, min(rates) * (1 + 1e-9), is_discrete)
    assert contracts(jacobian, matrix, min(rates) - 0.1, is_discrete)
