"""How long after the mission a binary can merge, and still be heard during it.

This is a generous bound that costs far less than a signal-to-noise ratio. It takes a Newtonian
inspiral, seen face on from the detector's best direction for the whole mission.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bhjax.batching import map_rows, namespace
from bhjax.binaries import Binaries, chirp_mass
from bhjax.constants import MEGAPARSEC_SECONDS, SOLAR_MASS_SECONDS, SPEED_OF_LIGHT, YEAR
from bhjax.elementary import exp, log
from bhjax.lisa.detector import Detector, Instrument
from bhjax.lisa.noise import reduced_psd
from bhjax.waveform.timing import newtonian_frequency

_LEADS = 2e-3 * YEAR * 2.0 ** np.arange(20)  # each starts a step as long; they end at 2,100 years
_FACE_ON = 2 * 5 / 24 * np.pi ** (-4 / 3)  # |h̃₊|² + |h̃×|² over chirp mass^(5/3) f^(−7/3) / D²
_BEST_RESPONSE = 18.0  # Σ |F|² / y² of A and E, for a long wave that meets the triangle squarely
_HARMONIC_POWER = 4.0  # over v², of the higher modes, which are all put at twice the frequency


def _inverse_sensitivity(instrument: Instrument, frequency: Array) -> Array:
    y = np.pi / SPEED_OF_LIGHT * instrument.arm_length * frequency
    return _BEST_RESPONSE * y * y / reduced_psd(instrument, frequency)[0]


def _lead_time(row: tuple[Array, Array], shared: tuple[Instrument, Array]) -> Array:
    mass, distance = row
    instrument, least_snr = shared
    log_x = newtonian_frequency(_LEADS / mass, jnp.ones(()))
    frequency = exp(log_x) / mass
    velocity_squared = jnp.minimum(exp(2 / 3 * (log_x + np.log(np.pi))), 1)
    own, doubled = jnp.split(
        _inverse_sensitivity(instrument, jnp.concatenate([frequency, 2 * frequency])), 2
    )
    strain_squared = _FACE_ON * mass**4 * exp(-7 / 3 * log_x - 2 * log(distance))
    chirp_rate = 3 / 8 * frequency / _LEADS
    power = 4 * strain_squared * chirp_rate * (own + _HARMONIC_POWER * velocity_squared * doubled)

    # A binary with one lead is heard during the steps from that lead on, for the mission's length.
    overlap = jnp.clip(_LEADS[:, None] + instrument.years * YEAR - _LEADS, 0, _LEADS)
    loudness = jnp.triu(overlap) @ power / least_snr**2
    # A ramp, and not a switch, keeps the result continuous.
    audible = jnp.clip(2 * lax.cummax(loudness, reverse=True) - 1, 0, 1)
    return _LEADS[0] + audible @ _LEADS


def lead_time(binaries: Binaries, detector: Detector, least_snr: Any) -> Any:
    """Return the seconds after the mission beyond which a merger is quieter than ``least_snr``."""
    rows = binaries.kernel_rows()[0]
    mass = chirp_mass(rows.mass_1_detector, rows.mass_2_detector) * SOLAR_MASS_SECONDS
    distance = rows.luminosity_distance * MEGAPARSEC_SECONDS
    shared = detector.instrument(), namespace(least_snr).asarray(least_snr, np.float64)
    return map_rows([_lead_time], (mass, distance), shared, width=8)
