"""Which frequencies of a binary fall within the data.

The data run from time 0 to the mission's length, at the barycentre. A mode is heard at a frequency
if it passes that frequency between those times, and if Mf ≤ 0.15 m. With ``last_year`` the band of
Toubiana et al. 2021 takes the place of the mission's: the last Newtonian year before the merger.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from bhjax.batching import namespace
from bhjax.constants import YEAR
from bhjax.elementary import log
from bhjax.fusion import keep
from bhjax.lisa.detector import Detector, Instrument
from bhjax.waveform.phenom_hm import Coefficients
from bhjax.waveform.timing import frequency_reached, newtonian_frequency

LOG_LIMITS = np.log([1e-5, 0.5])  # of LISA's band, in Hz
_LOG_HALF_ORDERS = np.log(np.arange(1, 5) / 2)
_LOG_HIGHEST = np.log(0.3)  # Mf of mode 22
_NEVER = -1e30  # a time before the merger at which to stop listening, in seconds


class Bands(NamedTuple):
    """Where the modes of each order m = 1 to 4 start and end, in ln f. Both rise with the order.

    When little of the inspiral is heard there are gaps between the bands. *Packed* frequencies are
    ln f with those gaps cut out, so that a quadrature spends no nodes on them.
    """

    start: Float[Array, "4"]
    end: Float[Array, "4"]

    def _gaps(self) -> list[Array]:
        return [jnp.maximum(self.start[k + 1] - self.end[k], 0) for k in range(3)]

    def packed(self, log_f: Array) -> Array:
        """Return the packed frequencies of these ln f."""
        return log_f - sum(
            jnp.clip(log_f - self.end[k], 0, gap) for k, gap in enumerate(self._gaps())
        )

    def unpacked(self, packed: Array, ramp: Array | None = None) -> Array:
        """Return ln f. A ``ramp`` spreads each jump over so wide a range of packed frequencies."""
        log_f = packed
        skipped: Any = 0.0
        for k, gap in enumerate(self._gaps()):
            beyond = packed - (self.end[k] - skipped)
            log_f += gap * (beyond > 0 if ramp is None else jnp.clip(beyond / ramp + 0.5, 0, 1))
            skipped += gap
        return log_f


def bands(
    model: Coefficients, mass: Array, eta: Array, merger_time: Array, instrument: Instrument
) -> Bands:
    """Return the bands of a binary with this total mass and merger time, both in seconds."""
    log_mass = log(mass)
    last_year = instrument.last_year
    stop = jnp.where(instrument.before_merger > 0, instrument.before_merger, _NEVER)
    left_at_end = jnp.where(last_year, _NEVER, merger_time - instrument.years * YEAR)
    time_left = jnp.stack([merger_time, jnp.maximum(left_at_end, stop)]) / mass
    reached = frequency_reached(model, eta, time_left) - log_mass

    year_before = jnp.maximum(newtonian_frequency(YEAR / mass, eta) - log_mass, LOG_LIMITS[0])
    highest = _LOG_HIGHEST - log_mass
    highest = jnp.where(last_year, jnp.minimum(highest, LOG_LIMITS[1]), highest)
    start = jnp.where(last_year, year_before + _LOG_HALF_ORDERS, reached[:, 0])
    end = jnp.minimum(reached[:, 1], highest + _LOG_HALF_ORDERS)
    # Mode 21 of a retrograde remnant rings above mode 22; it is held to that mode's edges.
    start, end = (jnp.minimum(edges, edges[np.array([1, 1, 2, 3])]) for edges in (start, end))
    return keep(Bands(jnp.minimum(start, end), end))


def outside_mission(merger_time: Any, detector: Detector) -> Any:
    """Say which mergers fall outside the data. One at time 0 does: it has no inspiral in them."""
    outside = (merger_time <= 0) | (merger_time > detector.years * YEAR)
    return namespace(outside).logical_and(outside, not detector.last_year)
