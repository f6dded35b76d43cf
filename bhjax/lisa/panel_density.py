"""How many panels an integral over frequency needs: a rough signal strength times a rough change.

The numbers of each rule come from a search for the fewest panels that keep the worst error small
on random binaries. ``benchmarks/accuracy.py`` checks them on others.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from bhjax.constants import SPEED_OF_LIGHT, YEAR
from bhjax.elementary import exp, log
from bhjax.fusion import keep
from bhjax.lisa.detector import Instrument
from bhjax.lisa.noise import reduced_psd
from bhjax.lisa.window import Bands
from bhjax.waveform.multipoles import MODES
from bhjax.waveform.timing import newtonian_frequency

# Mode 33 passes a frequency about two times to merger ahead of mode 22. At leading order they then
# beat by this times (Mf)^(−5/3)/η radians per unit of ln f.
_BEAT_RATE = 4 * np.pi * 5 / 256 * np.pi ** (-8 / 3)


class Rule(NamedTuple):
    """The numbers for one kind of integrand."""

    scale: float  # panels per unit of ln f, where the signal is strongest and changes least
    power: float  # of the strength
    floor: float  # on that power
    # The strength's fall: always, before and after the band of mode 22, after 22 and 44 ring.
    slopes: tuple[float, ...]
    arms: float  # the change from the arms' length, per radian
    orbit: tuple[float, ...]  # from a year of the orbit, for each order of modes
    last_stretch: float  # the years before merger that sweep by too fast to need any of that
    unmasked: float  # and more for orders 3 and 4, at frequencies that mode 22 does not reach
    beating: tuple[float, ...]  # between modes; the Mf at which it starts, and its power of η
    # From beats that the window cuts off: per radian, the radians from the cut over which they
    # count, and the radians per unit of ln f above which they cancel before it.
    cut: tuple[float, float, float]
    ringing: tuple[float, float]  # and its start, as a share of the ringdown frequency
    sharpness: tuple[float, float]  # its power of that frequency, and the Mf where lines narrow
    blur: float  # the node spacings over which a cross term must keep its phase
    faint: float  # e-folds of strength below the peak at which a band edge stops mattering
    kinks: tuple[tuple[int, int], ...]  # modes whose ringdown frequency must end a panel


FOR_SNR = Rule(
    scale=3.8,
    power=0.284,
    floor=0.001,
    slopes=(0.36, 10.0, 3.5, 2.58, 9.2),
    arms=0.98,
    orbit=(0.37, 1.0, 0.17, 0.02),
    last_stretch=0.5,
    unmasked=6.3,
    beating=(0.142, 0.0051, 0.3),
    cut=(0.12, 56.0, 750.0),
    ringing=(3.09, 1.024),
    sharpness=(1.4, 0.105),
    blur=3.95,
    faint=11.0,
    kinks=((2, 2), (3, 3), (4, 4)),
)
# Errors rest on what is left when derivatives cancel, so faint parts of the signal count for more.
FOR_FISHER = Rule(
    scale=1.88,
    power=0.177,
    floor=0.014,
    slopes=(0.364, 6.4, 3.5, 3.88, 10.9),
    arms=2.34,
    orbit=(2.6, 2.9, 0.7, 0.3),
    last_stretch=0.2,
    unmasked=6.0,
    beating=(0.324, 0.0068, 0.0),
    cut=(0.5, 15.0, 300.0),
    ringing=(1.83, 1.0),
    sharpness=(0.48, 0.1),
    blur=3.47,
    faint=14.0,
    kinks=MODES,
)


class Landmarks(NamedTuple):
    """What the density needs of a binary."""

    mass: Array  # in seconds
    eta: Array
    bands: Bands
    ringdown: Array  # Mf of each mode
    log_ringdown: Array  # and ln f


def log_strength(log_f: Array, binary: Landmarks, instrument: Instrument, rule: Rule) -> Array:
    """Return a rough logarithm of the power per unit of ln f, up to a constant."""
    frequency = exp(log_f)
    y = np.pi / SPEED_OF_LIGHT * instrument.arm_length * frequency
    noise = keep(reduced_psd(instrument, frequency)[0] * (1 + 2.4 * y * y))
    always, before, after, after_22, after_44 = rule.slopes
    return keep(
        -always * log_f
        - log(noise)
        - before * jnp.maximum(binary.bands.start[1] - log_f, 0)
        - after * jnp.maximum(log_f - binary.bands.end[1], 0)
        - after_22 * jnp.maximum(log_f - binary.log_ringdown[0], 0)
        - after_44 * jnp.maximum(log_f - binary.log_ringdown[MODES.index((4, 4))], 0)
    )


def change(log_f: Array, binary: Landmarks, instrument: Instrument, rule: Rule) -> Array:
    """Return how much the signal changes per unit of ln f, apart from the orbit's part."""
    frequency, ringdown = exp(log_f), binary.ringdown[0]
    x, y = binary.mass * frequency, np.pi / SPEED_OF_LIGHT * instrument.arm_length * frequency
    # A remnant near the limit of spin rings at a high frequency, in a very narrow line.
    sharpness = (ringdown / 0.08) ** rule.sharpness[0] + (ringdown / rule.sharpness[1]) ** 10
    onset, sharpness = keep((rule.beating[1] * (4 * binary.eta) ** -rule.beating[2], sharpness))
    beating = rule.beating[0] / binary.eta / (1 + (onset / x) ** 3)
    ringing = rule.ringing[0] * sharpness / (1 + (rule.ringing[1] * ringdown / x) ** 6)
    return 1 + rule.arms * y + beating + ringing + _beats_at_cut(log_f, binary, rule)


def _beats_at_cut(log_f: Array, binary: Landmarks, rule: Rule) -> Array:
    """Return the change near the ends of modes 22 and 33, where a beat stops before it cancels."""
    log_end = binary.bands.end[1] + log(binary.mass)
    rate = keep(_BEAT_RATE / binary.eta * exp(-5 / 3 * log_end))
    height, reach, fastest = rule.cut
    is_early = jnp.clip(binary.log_ringdown[0] - binary.bands.end[1], 0, 1)
    peak = keep(is_early * height * rate / (1 + (rate / fastest) ** 4))
    distance = jnp.minimum(abs(log_f - binary.bands.end[1]), abs(log_f - binary.bands.end[2]))
    return peak / (1 + (distance * (rate / reach)) ** 2) ** 2


def orbital_change(borders: Array, binary: Landmarks, rule: Rule) -> Array:
    """Return the orbit's part between each two of some ln f, from the years that modes spend there.

    At leading order, the time left when order m passes a frequency f goes as (f/m)^(−8/3).
    """
    year_before = newtonian_frequency(YEAR / binary.mass, binary.eta) - log(binary.mass)
    points = keep(jnp.concatenate([borders, *binary.bands]))
    years_left, at_start, at_end = jnp.split(
        exp(-8 / 3 * (points - year_before)), [len(borders), len(borders) + 4]
    )
    weighted = jnp.zeros(len(borders))
    for k, weight in enumerate(rule.orbit):
        stretch = ((k + 1) / 2) ** (8 / 3)
        within = jnp.clip(years_left, at_end[k], at_start[k])
        weighted += weight * jnp.maximum(stretch * within, rule.last_stretch)
        if k > 1:
            weighted += rule.unmasked * stretch * jnp.minimum(within, at_end[1])
    return jnp.abs(jnp.diff(keep(weighted)))


def panels(changes: Array, strength: Array, rule: Rule) -> Array:
    """Return the panels for these changes, given the log of the strength over that at its peak."""
    return rule.scale * (exp(rule.power * strength) + rule.floor) * changes
