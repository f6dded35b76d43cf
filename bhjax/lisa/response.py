"""The full response of first-generation TDI A, E and T (Marsat and Baker, arXiv:1806.10734).

With y = πfL/c, light sent along the unit vector n from p_s to p_r is shifted in frequency by

    G = iy sinc[y(1 − k·n)] exp{iy[1 + k·(p_s + p_r)/L]} n·P·n.

The channels here leave out a factor of modulus 2 sin 2y (and another sin y in T) that every mode
shares. The noise leaves out the same, so that nothing is 0/0 where those sines vanish.
Complex numbers are pairs of real arrays, which XLA vectorizes far better.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from bhjax.batching import across
from bhjax.constants import SPEED_OF_LIGHT
from bhjax.elementary import cos_sin, sinc
from bhjax.fusion import keep
from bhjax.lisa.orbit import geometry
from bhjax.waveform.harmonics import polarization_factors

# X ∝ cos y (σ₂ − σ₃) − i sin y (δ₂ + δ₃), where σ and δ are the sum and the difference of the
# two directions of each link. These are the weights of the links (rows) in A, E and T (columns).
_SUMS = np.array([[1, 3, 0], [-2, 0, 0], [1, -3, 0]]) / np.sqrt([2, 6, 3])
_DIFFERENCES = np.array([[1, -1, 2], [0, 2, 2], [-1, -1, 2]]) / np.sqrt([2, 6, 3])
_IS_T = np.array([False, False, True])[:, None]


class Complex(NamedTuple):
    """A complex array, in two parts."""

    real: Array
    imag: Array


class Incident(NamedTuple):
    """A wave at the middle of each link: n·P·n is (real + i imag) exp(i phase)."""

    real: Float[Array, "3 6 n"]
    imag: Float[Array, "3 6 n"]
    phase: Float[Array, "3 6 n"]
    along: Float[Array, "3 6 n"]  # k·n


class Gains(NamedTuple):
    """What the response needs of each frequency, whatever the source."""

    y: Float[Array, " n"]
    wavenumber: Float[Array, " n"]
    sums: Float[Array, "3 n"]  # y cos y, times the scale of each channel
    differences: Float[Array, "3 n"]  # y sin y, likewise


def gains(frequency: Array, arm_length: Array, scale: Float[Array, "3 n"]) -> Gains:
    """Return the gains that multiply channels A, E and T by ``scale``."""
    y = np.pi / SPEED_OF_LIGHT * arm_length * frequency
    cos, sin = cos_sin(y)
    wavenumber = 2 * np.pi / SPEED_OF_LIGHT * frequency
    return Gains(y, wavenumber, *keep((y * cos * scale, y * jnp.where(_IS_T, 1.0, sin) * scale)))


def pattern(inclination: Array, polarization: Array) -> Float[Array, "4 6 1"]:
    """Return the real and imaginary weights of u⊗u − w⊗w, then of u⊗w + w⊗u, in each mode."""
    plus, cross = polarization_factors(inclination)
    cos, sin = cos_sin(2 * polarization)
    return jnp.stack([plus * cos, -cross * sin, plus * sin, cross * cos])


def incident(
    frame: Float[Array, "3 3"],
    time: Float[Array, "6 n"],
    weights: Float[Array, "4 6 1"],
    phase: Float[Array, "6 n"],
    gain: Gains,
) -> Incident:
    """Return the wave at each link, for modes of unit amplitude and this phase."""
    centre, *links = geometry(frame, time)
    at_centre = keep(phase + gain.wavenumber * centre)

    def link(middle: Array, along: Array, plus: Array, cross: Array) -> Incident:
        real, imag = weights[0] * plus + weights[2] * cross, weights[1] * plus + weights[3] * cross
        return Incident(real, imag, at_centre + 2 * gain.y * middle, along)

    return across(link, *links)


def channels(waves: Incident, gain: Gains) -> Complex:
    """Return A, E and T, each of shape (6, n)."""

    def link(real: Array, imag: Array, phase: Array, along: Array) -> tuple[Complex, Complex]:
        """Return the sum and the difference of a link's two directions."""
        forward, backward = sinc(gain.y * (1 - along)), sinc(gain.y * (1 + along))
        cos, sin = cos_sin(phase)
        strain = keep((real * cos - imag * sin, real * sin + imag * cos))
        return (
            Complex(*(part * (forward + backward) for part in strain)),
            Complex(*(part * (forward - backward) for part in strain)),
        )

    def combine(of_links: Complex, shares: Array, scale: Array) -> Complex:
        return Complex(*(scale * sum(shares[n] * part[n] for n in range(3)) for part in of_links))

    def channel(for_sums: tuple[Array, Array], for_differences: tuple[Array, Array]) -> Complex:
        even, odd = combine(sums, *for_sums), combine(differences, *for_differences)
        return keep(Complex(even.real + odd.imag, even.imag - odd.real), everywhere=True)

    sums, differences = across(link, *waves)
    return across(channel, (_SUMS.T, gain.sums), (_DIFFERENCES.T, gain.differences))
