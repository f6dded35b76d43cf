"""The waveform in physical units, for users."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from bhjax.batching import map_rows, namespace
from bhjax.constants import MEGAPARSEC_SECONDS, SOLAR_MASS_SECONDS
from bhjax.errors import InputError
from bhjax.precision import as_float64
from bhjax.stepping import Grouped
from bhjax.waveform import phenom_hm
from bhjax.waveform.harmonics import polarization_factors
from bhjax.waveform.intrinsic import Intrinsic
from bhjax.waveform.multipoles import MODES

Multipole = tuple[int, int]
_ROW = 64  # frequencies


class Mode(NamedTuple):
    """One mode at each frequency: h̃_lm = amplitude · exp(i phase), in 1/Hz, radians and seconds."""

    amplitude: Array
    phase: Array
    time: Array  # when the mode passes this frequency: (d phase / df) / 2π

    @property
    def strain(self) -> Array:
        """The complex h̃_lm(f) = ∫ h_lm(t) exp(+2πift) dt."""
        return self.amplitude * jnp.exp(1j * self.phase)


def heavier_first(
    mass_1: Array, mass_2: Array, chi_1: Array, chi_2: Array
) -> tuple[Array, Intrinsic]:
    """Return the total mass in seconds and the shape parameters, whichever mass is the larger.

    At equal masses the first body counts as the heavier, in derivatives too.
    """
    total, ordered = mass_1 + mass_2, mass_1 >= mass_2
    delta = jnp.where(ordered, mass_1 - mass_2, mass_2 - mass_1) / total
    spins = jnp.where(ordered, chi_1, chi_2), jnp.where(ordered, chi_2, chi_1)
    return total * SOLAR_MASS_SECONDS, Intrinsic(delta, *spins)


@jax.jit
def _all_modes(frequency: Array, parameters: tuple[Any, ...]) -> Mode:
    *binary, distance, merger_time, published_phases = parameters
    mass, intrinsic = heavier_first(*binary)
    unit = phenom_hm.evaluate(
        phenom_hm.coefficients(intrinsic, published_phases), mass * frequency.ravel()
    )
    amplitude, phase, time = (part.reshape(len(MODES), *frequency.shape) for part in unit)
    return Mode(
        amplitude * mass**2 / (distance * MEGAPARSEC_SECONDS),
        phase + 2 * jnp.pi * frequency * merger_time,
        time * mass + merger_time,
    )


def _in_rows(frequency: np.ndarray, parameters: tuple[Any, ...]) -> Mode:
    """Do the same in rows of one length, so that a new number of frequencies compiles nothing."""
    rows = np.resize(frequency, (-(-frequency.size // _ROW), _ROW))
    found = map_rows([Grouped(_all_modes)], rows, parameters)
    joined = (part.swapaxes(0, 1).reshape(len(MODES), -1)[:, : frequency.size] for part in found)
    return Mode(*(part.reshape(len(MODES), *frequency.shape) for part in joined))


def mode_indices(multipoles: Sequence[Multipole]) -> list[int]:
    """Return the place of each (l, m) on the mode axis."""
    if not multipoles or any(multipole not in MODES for multipole in multipoles):
        raise InputError(f"modes must be some of {MODES}, not {multipoles}")
    return [MODES.index(multipole) for multipole in multipoles]


def modes(
    frequency: ArrayLike,
    mass_1_detector: ArrayLike,
    mass_2_detector: ArrayLike,
    chi_1: ArrayLike,
    chi_2: ArrayLike,
    luminosity_distance: ArrayLike,
    merger_time: ArrayLike = 0.0,
    *,
    modes: Sequence[Multipole] = MODES,
    published_phases: bool = False,
) -> dict[Multipole, Mode]:
    """Return PhenomHM's modes of one binary by (l, m), at positive frequencies in Hz.

    Masses are in M☉, the distance in Mpc and the time in seconds. No band is applied.
    ``published_phases`` gives the phases between modes that LAL, lisabeta and bbhx have.
    """
    given = (mass_1_detector, mass_2_detector, chi_1, chi_2, luminosity_distance, merger_time)
    xp = namespace(frequency, given, published_phases)
    shared = (*(xp.asarray(x, np.float64) for x in given), xp.asarray(published_phases))
    stacked = (_all_modes if xp is jnp else _in_rows)(xp.asarray(frequency, np.float64), shared)
    return {MODES[i]: Mode(*jax.device_put([x[i] for x in stacked])) for i in mode_indices(modes)}


def polarizations(
    modes: dict[Multipole, Mode], inclination: ArrayLike, phase: ArrayLike
) -> tuple[Array, Array]:
    """Return h̃₊ and h̃× of the given modes, seen from this inclination and azimuth."""
    plus, cross = polarization_factors(as_float64(inclination))[..., 0]
    turned = {
        MODES.index(lm): mode.strain * jnp.exp(1j * lm[1] * as_float64(phase))
        for lm, mode in modes.items()
    }
    return (
        jnp.sum(jnp.stack([plus[i] * strain for i, strain in turned.items()]), axis=0),
        jnp.sum(jnp.stack([1j * cross[i] * strain for i, strain in turned.items()]), axis=0),
    )
