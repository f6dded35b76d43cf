"""From the Fisher matrix of one binary to its covariance and errors.

Matrices arrive in the kernel's form, with east and north in place of longitude and latitude.
With priors, the Gaussian is cut at q ≥ 1 and |χ| ≤ 1, and the covariance is that of what is left.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from bhjax.binaries import Parameters, ratio_and_spins
from bhjax.constants import YEAR
from bhjax.fusion import keep
from bhjax.linalg import InverseRoot, inverse_root
from bhjax.lisa.cut_gaussian import cut_root

PARAMETERS = (
    "ln_chirp_mass",
    "q",
    "chi_plus",
    "chi_minus",
    "merger_time",
    "ln_distance",
    "inclination",
    "phase",
    "ecliptic_longitude",
    "ecliptic_latitude",
    "polarization",
)
# The physical range of: ln(chirp mass), 1/q, χ₁, χ₂, and then the parameters from merger_time on.
RANGES = np.array(
    [np.log(1e8), 1, 2, 2, 10 * YEAR, np.log(1e5), *np.pi * np.array([1, 2, 2, 1, 1])]
)
# A prior is a Gaussian with the variance of a uniform distribution over that range.
PRIOR_PRECISION = 12 / RANGES**2
# Within their bounds the spins' prior is flat. This wide Gaussian only keeps the inverse finite.
_BOUNDED_PRECISION = np.where(np.isin(np.arange(11), [2, 3]), 1 / 5**2, PRIOR_PRECISION)
_BOUNDED_PRECISION[1] *= 1 - 2 / np.pi  # so that it has its variance once q ≥ 1 has halved it
_UNIFORM_SPIN = 3**-0.5 * (1 - 1e-9)  # its deviation, less room for rounding
# With q, χ₊ and χ₋ eliminated last, they depend on only the last three rows of a root.
_BOUNDED_LAST = np.array([0, *range(4, 11), 1, 2, 3])
_SKY_FACTOR = 2 * np.pi * np.log(10) * np.degrees(1) ** 2  # of the 90% ellipse, in deg²
_MOST_OF_THE_SKY = 0.9 * 4 * np.pi * np.degrees(1) ** 2
_SINGULAR_PIVOT = 1e-13


DERIVED = (
    "chi_1",
    "chi_2",
    "ln_distance_lensed",
    "redshift",
    "ln_chirp_mass_source",
    "ln_mass_1_source",
    "ln_mass_2_source",
)


class Priors(NamedTuple):
    """Switches for what is known besides the data. They are arrays, so that none recompiles."""

    weak: Array  # a Gaussian as wide as its range, on each parameter
    bounds: Array  # q ≥ 1 and |χ| ≤ 1


class Row(NamedTuple):
    """One matrix, and what its errors need besides."""

    matrix: Float[Array, "11 11"]
    binary: Parameters
    redshift: Array
    redshift_slope: Array  # d ln(1 + z) / d ln D
    lensing: Array  # the scatter in ln D


def in_longitude(matrix: Float[Array, "11 11"], latitude: Array) -> Float[Array, "11 11"]:
    """Return a symmetric matrix in ``PARAMETERS``: ∂/∂λ = cos β ∂/∂east − sin β ∂/∂ψ."""
    cos, sin, is_longitude = jnp.cos(latitude), jnp.sin(latitude), np.arange(11) == 8
    row = cos * matrix[8] - sin * matrix[10]
    row = keep(jnp.where(is_longitude, cos * row[8] - sin * row[10], row))
    return jnp.where(is_longitude, row[:, None], jnp.where(is_longitude[:, None], row, matrix))


def body_gradients(binary: Parameters) -> Float[Array, "4 11"]:
    """Return the gradients of ln m₁, ln m₂, χ₁ and χ₂, with the heavier body as the first."""
    q, plus, minus = ratio_and_spins(*binary[:4])
    heavier = 0.4 / q + 0.2 / (1 + q)  # m₁ = chirp mass · q^⅖ (1 + q)^⅕
    rows = [
        [1.0, heavier, 0.0, 0.0],
        [1.0, heavier - 1 / q, 0.0, 0.0],
        [0.0, -(plus + minus) / (2 * q * q), (1 + q) / (2 * q), (1 + q) / (2 * q)],
        [0.0, (plus - minus) / 2, (1 + q) / 2, -(1 + q) / 2],
    ]
    return jnp.pad(jnp.array(rows), ((0, 0), (0, 7)))


def prior_matrix(binary: Parameters, priors: Priors) -> Float[Array, "11 11"]:
    """Return the precision of the Gaussian priors."""
    q = ratio_and_spins(*binary[:4])[0]
    gradients = jnp.eye(11).at[1, 1].set(q**-2).at[2:4].set(body_gradients(binary)[2:])
    precision = priors.weak * jnp.where(priors.bounds, _BOUNDED_PRECISION, PRIOR_PRECISION)
    return gradients.T @ (precision[:, None] * gradients)


def _factored(precision: Float[Array, "11 11"]) -> InverseRoot:
    factors = inverse_root(precision[_BOUNDED_LAST][:, _BOUNDED_LAST])
    return factors._replace(root=factors.root[:, np.argsort(_BOUNDED_LAST)])


def _cut(root: Float[Array, "11 11"], binary: Parameters) -> Float[Array, "3 3"]:
    q = ratio_and_spins(*binary[:4])[0]
    spins = jnp.stack([binary.chi_1, binary.chi_2])
    spins = jnp.where(binary.mass_1_detector < binary.mass_2_detector, spins[::-1], spins)
    spin_steps = body_gradients(binary)[2:] @ root[-3:].T
    normals = jnp.vstack([-root[-3:, 1], spin_steps, -spin_steps])
    room = jnp.hstack([q - 1, 1 - spins, 1 + spins])
    shrinkage = cut_root(normals, room)
    for step in spin_steps:  # no spin is wider than its prior, whatever the error of that root
        moved = shrinkage @ step
        excess = 1 - jnp.minimum(_UNIFORM_SPIN / jnp.sqrt(moved @ moved), 1)
        shrinkage -= excess * jnp.outer(moved, moved @ shrinkage) / (moved @ moved)
    return shrinkage


def _shrinkage(root: Float[Array, "11 11"], binary: Parameters, priors: Priors) -> Array:
    """Return the 3 × 3 matrix by which the bounds multiply the last three rows of a root."""
    return lax.cond(priors.bounds, _cut, lambda *_: jnp.eye(3), root, binary)


def _shrunk(root: Float[Array, "11 11"], shrinkage: Float[Array, "3 3"]) -> Float[Array, "11 11"]:
    return jnp.vstack([root[:-3], shrinkage @ root[-3:]])


def matrix(row: tuple[Array, Parameters], _: Priors) -> Float[Array, "11 11"]:
    """Return the Fisher matrix in ``PARAMETERS``, without priors."""
    return in_longitude(row[0], row[1].ecliptic_latitude)


def covariance_root(row: tuple[Array, Parameters], priors: Priors) -> Float[Array, "11 11"]:
    """Return an R for which RᵀR is the covariance."""
    root = _factored(matrix(row, priors) + prior_matrix(row[1], priors)).root
    return _shrunk(root, _shrinkage(root, row[1], priors))


def errors(row: Row, priors: Priors) -> tuple[Float[Array, " 18"], Array, Array]:
    """Return the 1σ errors of ``PARAMETERS`` and ``DERIVED``, the sky area, and if it is singular.

    The sky area comes from the form that is regular at the poles. A prior on longitude would
    pin a source near a pole to a sliver of sky that the data had not singled out.
    """
    binary, unit = row.binary, np.eye(11)
    both = jnp.stack([in_longitude(row.matrix, binary.ecliptic_latitude), row.matrix])
    factors = jax.vmap(_factored)(both + prior_matrix(binary, priors))
    shrinkage = _shrinkage(factors.root[0], binary, priors)
    root, regular_root = (_shrunk(each, shrinkage) for each in factors.root)
    east, north = regular_root[:, 8], regular_root[:, 9]
    # √det of the 2 × 2 covariance, as base times height, which cannot be negative.
    height = north - east * (east @ north) / (east @ east)
    area = _SKY_FACTOR * jnp.sqrt((east @ east) * (height @ height))

    bodies, swapped = body_gradients(binary), binary.mass_1_detector < binary.mass_2_detector
    bodies = jnp.where(swapped, bodies[np.array([1, 0, 3, 2])], bodies)
    growth = row.redshift_slope * unit[5]
    distances = [unit[5], (1 + row.redshift) * growth, unit[0] - growth]
    gradients = jnp.vstack([unit, bodies[2:], *distances, bodies[:2] - growth])
    lensed = np.arange(len(gradients)) >= len(PARAMETERS)
    variances = ((gradients @ root.T) ** 2).sum(1)
    return (
        jnp.sqrt(variances + lensed * (gradients[:, 5] * row.lensing) ** 2),
        jnp.where(priors.weak, jnp.minimum(area, _MOST_OF_THE_SKY), area),
        factors.smallest_pivot[0] < _SINGULAR_PIVOT,
    )
