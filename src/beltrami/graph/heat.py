"""The heat flow exp(−tL) f, by a Chebyshev series in L."""

from collections.abc import Callable

import numpy as np
from scipy.special import ive

from beltrami.runtime.arrays import Array
from beltrami.runtime.progress import progress

# The series' coefficients fall as exp(−m²/2a); by m = 8.5√a they are rounding error.
_WIDTHS = 8.5
_MOST_TERMS = 250_000


def heat_flow(laplacian: Callable[[Array], Array], bound: float, f: Array, t: float) -> Array:
    """exp(−tL) f, for an L with eigenvalues in [0, ``bound``].

    With a = t · bound / 2 and X = I − 2L / bound, exp(−tL) = e⁻ᵃ (I₀(a) + 2 Σ Iₘ(a) Tₘ(X)), so
    the number of products grows only as √t.
    """
    a = t * bound / 2
    if a == 0:
        return f.copy()
    terms = 20 + _WIDTHS * np.sqrt(a)
    if terms > _MOST_TERMS:
        raise ValueError(
            f"t={t:g} would take {terms:,.0f} steps on this graph. For so long a time, "
            "use the first few eigenvectors from spectrum()."
        )
    coefficients = ive(np.arange(int(terms)), a)
    before, current = f, f - 2 / bound * laplacian(f)
    total = coefficients[0] * f
    with progress("Diffusing", len(coefficients) - 1) as advance:
        for coefficient in coefficients[1:]:
            total += 2 * coefficient * current
            before, current = current, 2 * current - 4 / bound * laplacian(current) - before
            advance()
    return np.asarray(total)
