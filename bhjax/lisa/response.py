"""The full response of first-generation TDI A, E and T (Marsat and Baker, arXiv:1806.10734).

With y = πfL/c, light sent along the unit vector n from p_s to p_r is shifted in frequency by

    G = iy sinc[y(1 − k·n)] exp{iy[1 + k·(p_s + p_r)/L]} n·P·n.

The channels here leave out a factor of modulus 2 sin 2y (and another sin y in T) that every mode
shares. The noise leaves out the same, so that nothing is 0/0 where those sines vanish.
Complex numbers are pairs of real arrays, which XLA vectorizes far better.
"""

from collections.abc import Callable
from functools import partial
from operator import add, sub
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from bhjax.constants import SPEED_OF_LIGHT
from bhjax.elementary import cos_sin, reciprocal, weighted_sum
from bhjax.fusion import keep
from bhjax.lisa.orbit import Axes, geometry
from bhjax.waveform.harmonics import polarization_factors

# X ∝ cos y (σ₂ − σ₃) − i sin y (δ₂ + δ₃), where σ and δ are the sum and the difference of the
# two directions of each link. These are the weights of the links in A, E and T, up to the factors.
_SUMS, _DIFFERENCES = [(1, -2, 1), (1, 0, -1), (0, 0, 0)], [(1, 0, -1), (1, -2, 1), (1, 1, 1)]
_FACTORS = (2 * np.array([[1, 3, 0], [1, -1, 2]]) / np.sqrt([2, 6, 3]))[..., None]
_IS_T = np.array([False, False, True])[:, None]


class Complex(NamedTuple):
    """A complex array, in two parts."""

    real: Any
    imag: Any

    def times(self, other: "Complex") -> "Complex":
        (a, b), (c, d) = self, other
        return Complex(a * c - b * d, a * d + b * c)

    def conjugate(self) -> "Complex":
        return Complex(self.real, -self.imag)


class Gains(NamedTuple):
    """What the response needs of each frequency, whatever the source."""

    y: Float[Array, " n"]
    wavenumber: Float[Array, " n"]
    cos: Float[Array, " n"]  # of y
    sin: Float[Array, " n"]
    sums: Float[Array, "3 n"]  # cos y, times the factor and the scale of each channel
    differences: Float[Array, "3 n"]  # sin y, likewise


class Incident(NamedTuple):
    """A wave of unit amplitude at the constellation, for each mode and frequency."""

    axes: Axes
    first: Complex  # exp(i phase) at the middle of the first link
    turns: tuple[Complex, ...]  # exp(iy k·n) of the other two


class Link(NamedTuple):
    """The factors of G that do not depend on the wave's polarization."""

    plus: Array  # n · (u⊗u − w⊗w) · n
    cross: Array  # n · u⊗w · n
    phase: Complex
    sum: Array  # of ½ y sinc[y(1 ∓ k·n)], over the two directions
    difference: Array


def gains(frequency: Array, arm_length: Array, scale: Float[Array, "3 n"]) -> Gains:
    """Return the gains that multiply channels A, E and T by ``scale``."""
    y = np.pi / SPEED_OF_LIGHT * arm_length * frequency
    cos, sin = cos_sin(y)
    mixing = keep((_FACTORS[0] * cos * scale, _FACTORS[1] * jnp.where(_IS_T, 1.0, sin) * scale))
    return Gains(y, 2 * np.pi / SPEED_OF_LIGHT * frequency, cos, sin, *mixing)


def pattern(inclination: Array, polarization: Array) -> Float[Array, "4 6 1"]:
    """Return the real and imaginary weights of u⊗u − w⊗w, then of u⊗w, in each mode."""
    plus, cross = polarization_factors(inclination)
    cos, sin = cos_sin(2 * polarization)
    return jnp.stack([plus * cos, -cross * sin, 2 * plus * sin, 2 * cross * cos])


def incident(frame: Float[Array, "3 3"], time: Array, phase: Array, gain: Gains) -> Incident:
    """Return the wave that has this phase at the barycentre."""
    centre, axes = geometry(frame, time)
    first = keep(phase + gain.wavenumber * centre + 2 * gain.y * axes.middle(0))
    turns = (Complex(*cos_sin(gain.y * axes.along(n)[0])) for n in (1, 2))
    return Incident(axes, Complex(*cos_sin(first)), tuple(turns))


def links(wave: Incident, gain: Gains) -> list[Link]:
    """Return the three links. Since they close a triangle, they need no further sines."""
    second, third = wave.turns
    turns = second.times(third).conjugate(), second, third
    phases = wave.first, wave.first.times(third.conjugate()), wave.first.times(second)

    def link(n: int) -> Link:
        k, u, w = wave.axes.along(n)
        even, odd = gain.sin * turns[n].real, gain.cos * turns[n].imag
        # A link hears nothing of a wave that runs along it, so the margin changes nothing.
        inverse = reciprocal(1 + 1e-10 - k * k)
        factors = (even - k * odd) * inverse, (k * even - odd) * inverse
        return Link((u - w) * (u + w), u * w, phases[n], *factors)

    return [link(n) for n in range(3)]


def channels(three: list[Link], weights: Array, gain: Gains, store: Callable = keep) -> Complex:
    """Return lists of A, E and T, for the weights of a ``pattern``."""

    def directions(link: Link) -> list[Array]:
        real, imag = (weights[k] * link.plus + weights[k + 2] * link.cross for k in range(2))
        strain = store(Complex(real, imag).times(link.phase))
        return [part * factor for factor in (link.sum, link.difference) for part in strain]

    sum_real, sum_imag, difference_real, difference_imag = zip(*map(directions, three), strict=True)

    def mixed(weights: list, gains: Array, parts: tuple) -> list[Any]:
        return [
            gains[c] * weighted_sum(weights[c], parts) if any(weights[c]) else 0.0 for c in range(3)
        ]

    even = partial(mixed, _SUMS, gain.sums)
    odd = partial(mixed, _DIFFERENCES, gain.differences)
    return Complex(
        list(map(add, even(sum_real), odd(difference_imag))),
        list(map(sub, even(sum_imag), odd(difference_real))),
    )
