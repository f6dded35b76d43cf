"""PhenomHM (London et al. 2018, arXiv:1708.00404): PhenomD stretched onto six modes.

A mode is h̃_lm = (M²/D) A_lm exp(iΦ_lm + 2πif t_merger), with M and D in seconds and x = Mf.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from bhjax.elementary import exp, log, polynomial, with_one_slope
from bhjax.fusion import keep
from bhjax.waveform import amplitude, phase
from bhjax.waveform.calibration import calibrated
from bhjax.waveform.intrinsic import Intrinsic
from bhjax.waveform.multipoles import MODES, ORDER
from bhjax.waveform.post_newtonian import post_newtonian
from bhjax.waveform.ringdown import ringdown

CALIBRATED_RATIO = 18.0  # the largest m₁/m₂ of the simulations that PhenomD was fitted to
_ORDER_PHASE = np.pi / 2 * (2 - ORDER)  # π/2, 0, −π/2 and π (modulo 2π) for m = 1 to 4
_VELOCITY_POWER = np.array([0, 0, 1, 2, 2, 3])[:, None]  # of H_lm; mode 21 is treated apart
_IS_21 = np.array([mode == (2, 1) for mode in MODES])[:, None]


def uncalibrated(mass_1: Any, mass_2: Any) -> Any:
    """Say which binaries have a mass ratio at which the waveform is an extrapolation."""
    limit = CALIBRATED_RATIO * (1 + 1e-12)  # redshifting the masses may round a ratio of 18 up
    return (mass_1 > limit * mass_2) | (mass_2 > limit * mass_1)


class Stretch(NamedTuple):
    """The continuous map from a mode's frequency to that of mode 22, in three straight pieces."""

    start: Array  # below this it is 2x/m
    end: Array  # the mode's ringdown frequency
    middle_slope: Array
    late_slope: Array
    target: Array  # the value at the end: the ringdown frequency of mode 22

    @classmethod
    def between(cls, join: float, ends: Array, late_slope: Array) -> "Stretch":
        start = join * ends / ends[0]
        middle_slope = (ends[0] - 2 * start / ORDER) / (ends - start)
        return keep(cls(start, ends, middle_slope, late_slope, ends[0]))

    def choose(self, x: Array, early: Array, middle: Array, late: Array) -> Array:
        """Take arrays: from a choice between coefficients the compiler makes a slow gather."""
        return jnp.where(x < self.start, early, jnp.where(x < self.end, middle, late))

    def __call__(self, x: Array) -> Array:
        middle, late = (
            self.target + s * (x - self.end) for s in (self.middle_slope, self.late_slope)
        )
        return keep(self.choose(x, x * (2 / ORDER), middle, late))

    def inverse(self, mapped: Array) -> Array:
        """Return each mode's own frequency, given that of mode 22."""
        early = mapped * (ORDER / 2)
        slope = jnp.where(mapped < self.target, self.middle_slope, self.late_slope)
        later = self.end + (mapped - self.target) / slope
        return keep(jnp.where(early < self.start, early, later))


class Coefficients(NamedTuple):
    """All that the modes of one binary need and that does not depend on frequency."""

    amplitude: amplitude.Amplitude
    amplitude_map: Stretch
    strength: Array  # of each mode
    series_21: Array  # the terms of H₂₁/v: four real, then the square of the imaginary one
    phase: phase.Phase
    phase_map: Stretch
    phase_scales: Array  # one over the slope of the map, in its last two pieces
    phase_offsets: Array  # in all three
    peak_slope: Array  # 2πT


class Modes(NamedTuple):
    """The dimensionless amplitude, phase and time from merger (dΦ/dx)/2π of each mode."""

    amplitude: Float[Array, "6 n"]
    phase: Float[Array, "6 n"]
    time: Float[Array, "6 n"]


def _strengths(binary: Intrinsic) -> Array:
    """Return (2η/3)^½ π^(−1/6) times the coefficient of each H_lm."""
    eta, delta = binary.eta, binary.delta
    leading = [
        1.0,
        2**0.5 / 3,
        3 / 4 * (5 / 7) ** 0.5 * delta,
        1 / 3 * (5 / 7) ** 0.5 * (1 - 3 * eta),
        4 / 9 * (10 / 7) ** 0.5 * (1 - 3 * eta),
        3 / 4 * (3 / 35) ** 0.5 * delta * (1 - 2 * eta),
    ]
    return jnp.array(leading)[:, None] * jnp.sqrt(2 * eta / 3) * np.pi ** (-1 / 6)


def _series_21(binary: Intrinsic) -> Array:
    # Mode 21 goes as |δ| for equal spins. The offset gives it, at equal masses, the slope that
    # it has just beside them, in place of 0/0.
    delta = binary.delta + 1e-9
    eta, s, a = binary.eta, binary.chi_symmetric, binary.chi_antisymmetric
    fourth = a * (3427 / 1344 - 2101 / 336 * eta) + delta * s * (3427 / 1344 - 965 / 336 * eta)
    # The model divides by |H₂₁|, which for equal masses and unequal spins is zero at x = 0.149.
    # This floor removes the pole, and is gone from δ = 0.01 (q = 1.02) on.
    floor = 0.02 * a * jnp.maximum(1 - (delta / 0.01) ** 2, 0) ** 2
    return jnp.stack(
        [
            delta,
            -1.5 * (a + delta * s),
            delta * (335 / 672 + 117 / 56 * eta),
            fourth - np.pi * delta,
            (delta * (0.5 + np.log(4))) ** 2 + floor**2,
        ]
    )


def coefficients(binary: Intrinsic, published_phases: Array | bool = False) -> Coefficients:
    """Return the coefficients of one binary. Mode 22 peaks at time zero, with zero phase."""
    binary = keep(binary)
    fits, rings = calibrated(binary), ringdown(binary)
    amplitude_series, *phase_series = post_newtonian(binary)
    shape = amplitude.amplitude(amplitude_series, fits, rings)
    base = phase.phase(phase_series[0], phase_series[1], binary.eta, fits, rings)
    ends = rings.mode_frequency
    amplitude_map = Stretch.between(amplitude.INSPIRAL_END, ends, jnp.ones_like(ends))
    phase_map = Stretch.between(phase.INSPIRAL_END, ends, ends[0] / ends)

    points = jnp.broadcast_arrays(2 * phase_map.start / ORDER, ends[0], shape.peak)
    values, slopes = keep(base(keep(jnp.stack(points))))
    at_start, at_end, at_peak, peak_slope = values[0], values[1], values[2, 0], slopes[2, 0]
    # Published codes shift every mode alike by 2πT·x_peak. A rotation would shift mode m by m/2
    # times as much, and only a rotation leaves no trace of the arbitrary reference frequency.
    turns = jnp.where(published_phases, 1.0, ORDER / 2)
    early = _ORDER_PHASE - ORDER / 2 * at_peak + turns * peak_slope * shape.peak
    scales = keep(1 / jnp.stack([phase_map.middle_slope, phase_map.late_slope]))
    middle = early + at_start * (ORDER / 2 - scales[0])
    late = middle + at_end * (scales[0] - scales[1])
    strength, series_21, offsets = keep(
        (_strengths(binary), _series_21(binary), jnp.stack([early, middle, late]))
    )
    return Coefficients(
        shape, amplitude_map, strength, series_21, base, phase_map, scales, offsets, peak_slope
    )


def _velocity(x: Array) -> tuple[Array, Array]:
    """Return v = (πx)^⅓ and x^(−7/6)."""
    root = exp(log(x) * (-1 / 6))
    return np.pi ** (1 / 3) * x * root**4, root**7


def _powers(mapped: Array) -> tuple[Array, Array, Array]:
    """Return the frequency, v, and the Newtonian amplitude times each mode's power of v."""
    v, newtonian = _velocity(mapped)
    return mapped, v, newtonian * polynomial([(k == _VELOCITY_POWER) * 1.0 for k in range(4)], v)


_scaled_shape = with_one_slope(lambda shape, at: at[2] * shape(*at[:2]), _powers)


def _mode_amplitudes(c: Coefficients, x: Array) -> Array:
    """Return A_D(a) · β_lm(x)/β_lm(2x/m) · β_lm(a)/β_22(a), with a the mapped frequency.

    Where H_lm is a single power of v, the ratios reduce to H_lm at v = (πa)^⅓.
    """
    mapped = c.amplitude_map(x)

    def squared_21(v: Array) -> Array:
        real = polynomial(c.series_21[:4], v)
        return real * real + c.series_21[4] * v**6

    doubling, own, v_21 = (
        2 ** (1 / 3),
        _velocity(2 * x)[0],
        _velocity(mapped[MODES.index((2, 1))])[0],
    )
    ratio = squared_21(own) * squared_21(doubling * v_21) / squared_21(doubling * own)
    factor = jnp.where(_IS_21, keep(v_21 * jnp.sqrt(ratio)), 1.0)
    return c.strength * factor * _scaled_shape(c.amplitude, mapped)


def evaluate(c: Coefficients, x: Float[Array, " n"]) -> Modes:
    """Return the modes of one binary at the frequencies x = Mf."""
    value, slope = c.phase(c.phase_map(x))
    pieces = zip((ORDER / 2, *c.phase_scales), c.phase_offsets, strict=True)
    total = (
        c.phase_map.choose(x, *(scale * value + offset for scale, offset in pieces))
        - c.peak_slope * x
    )
    return Modes(_mode_amplitudes(c, x), total, (slope - c.peak_slope) * (0.5 / np.pi))
