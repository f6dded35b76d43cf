"""The probability of Poisson counts whose means are correlated and log-normal.

The means are integrated out by Laplace's method (Rasmussen and Williams 2006, section 3.4).
"""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.linalg import cho_solve
from jax.scipy.special import gammaln
from jaxtyping import Float

_STEPS = 5  # of Newton's method, from the logarithms of the counts


def log_probability(
    counts: Any,
    centre: Float[Array, " n"],
    covariance: Float[Array, "n n"],
    used: Any,
) -> Array:
    """Return ln ∫ Poisson(counts | eᵘ) N(u | centre, covariance) du, for the bins that are used."""
    counts = counts * used

    def factor(logs: Array) -> tuple[Array, Array]:
        root = used * jnp.exp(logs / 2)
        return root, jnp.linalg.cholesky(jnp.eye(len(root)) + root * covariance * root[:, None])

    def newton(logs: Array, _: None) -> tuple[Array, Array]:
        root, lower = factor(logs)
        pull = root**2 * (logs - centre - 1) + counts
        pull -= root * cho_solve((lower, True), root * (covariance @ pull))
        return jnp.minimum(centre + covariance @ pull, 40), pull

    # At the peak, one step has the derivatives of them all.
    logs, pull = newton(
        lax.stop_gradient(lax.scan(newton, jnp.log(counts + 0.5), length=_STEPS)[0]), None
    )
    root, lower = factor(logs)
    poisson = counts * logs - root**2 - gammaln(counts + 1)
    return poisson.sum() - pull @ (logs - centre) / 2 - jnp.log(jnp.diag(lower)).sum()
