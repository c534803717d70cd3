"""The remainders of the other kernels, and of sums and products.

A sum's k_x is the pair of its parts' in the direct sum of their spaces, and a product's is their
tensor product. Both maps into the true RKHS shorten no remainder's bound.
"""

import pytest
import sympy as sp

w, r, rate = sp.symbols("w r a", positive=True)


@pytest.mark.parametrize(
    ("profile", "times", "diffusion"),
    [(1 + rate * r, 1, 4 * rate**3), (1 + rate * r + (rate * r) ** 2 / 3, 2, 16 * rate**5 / 3)],
)
def test_materns_spectrum_lies_below_that_of_integrated_brownian_motion(profile, times, diffusion):
    """The spectrum is q / (a^2 + w^2)^(m + 1), which is below q / w^(2m + 2).

    A remainder's squared norm is the integral of a non-negative function against the spectrum.
    Off the line, E(w_perp^2 | w) = (a^2 + w^2) / (2 nu - 1), which lowers m by one for a slope.
    """
    spectrum = 2 * sp.re(
        sp.laplace_transform(sp.expand(profile) * sp.exp(-rate * r), r, sp.I * w, noconds=True)
    )
    assert sp.simplify(spectrum - diffusion / (rate**2 + w**2) ** (times + 1)) == 0


@pytest.mark.parametrize("times", [0, 1, 2])
def test_the_remainder_of_integrated_brownian_motion(times):
    variance = sp.integrate(((r - w) ** times / sp.factorial(times)) ** 2, (w, 0, r))
    assert (
        sp.simplify(variance - r ** (2 * times + 1) / (2 * times + 1) / sp.factorial(times) ** 2)
        == 0
    )


def test_a_products_remainder_is_a_term_of_the_cauchy_product():
    """Each left factor is a term or the last remainder, and each right one is a remainder."""
    a, b, rest_a, rest_b = sp.symbols("a:3"), sp.symbols("b:3"), *sp.symbols("A B")
    truncated = sum(a[i] * b[j] for i in range(3) for j in range(3 - i))
    after = [sum(b[j:]) + rest_b for j in range(4)]
    cauchy = sum(a[i] * after[3 - i] for i in range(3)) + rest_a * after[0]
    assert sp.expand((sum(a) + rest_a) * after[0] - truncated - cauchy) == 0


def test_the_jets_of_a_radial_kernel():
    """In one variable, for the profile exp(t s) of s = d^2; every profile is a mixture of these."""
    d, t = sp.symbols("d t")
    for order in range(4):
        terms = [
            t ** (order - b)
            * (2 * d) ** (order - 2 * b)
            / sp.factorial(order - 2 * b)
            / sp.factorial(b)
            for b in range(order // 2 + 1)
        ]
        jet = sp.exp(t * d**2).diff(d, order) / sp.factorial(order)
        assert sp.simplify(jet - sum(terms) * sp.exp(t * d**2)) == 0
