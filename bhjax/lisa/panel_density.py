"""How many panels an integral over frequency needs: a rough signal strength times a rough change.

The numbers of each rule come from a search for the fewest panels that keep the worst error small
on random binaries. ``benchmarks/accuracy.py`` checks them on others.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from bhjax.constants import SPEED_OF_LIGHT
from bhjax.elementary import exp, log
from bhjax.fusion import keep
from bhjax.lisa.detector import Instrument
from bhjax.lisa.noise import reduced_psd
from bhjax.waveform.multipoles import MODES


class Rule(NamedTuple):
    """The numbers for one kind of integrand."""

    scale: float  # panels per unit of ln f, where the signal is strongest and changes least
    power: float  # of the strength
    floor: float  # on that power
    slopes: tuple[float, ...]  # the strength's fall: always, before the band, after 22 and 44 ring
    arms: float  # the change from the arms' length, per radian
    orbit: tuple[float, float]  # from the orbit at the start of the band, and how fast it falls
    beating: tuple[float, ...]  # between modes; the Mf at which it starts, and its power of η
    ringing: tuple[float, float]  # and its start, as a share of the ringdown frequency
    sharpness: tuple[float, float]  # its power of that frequency, and the Mf where lines narrow
    blur: float  # the node spacings over which a cross term must keep its phase
    faint: float  # e-folds of strength below the peak at which a band edge stops mattering
    kinks: tuple[tuple[int, int], ...]  # modes whose ringdown frequency must end a panel


FOR_SNR = Rule(
    scale=3.8,
    power=0.284,
    floor=0.001,
    slopes=(0.36, 10.0, 2.58, 9.2),
    arms=0.98,
    orbit=(0.65, 1.63),
    beating=(0.142, 0.0051, 0.3),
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
    slopes=(0.364, 6.4, 3.88, 10.9),
    arms=2.34,
    orbit=(8.9, 4.0),
    beating=(0.324, 0.0068, 0.0),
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
    start: Array  # ln f at which mode 22 enters the band
    ringdown: Array  # Mf of each mode
    log_ringdown: Array  # and ln f


def log_strength(log_f: Array, binary: Landmarks, instrument: Instrument, rule: Rule) -> Array:
    """Return a rough logarithm of the power per unit of ln f, up to a constant."""
    frequency = exp(log_f)
    y = np.pi / SPEED_OF_LIGHT * instrument.arm_length * frequency
    noise = keep(reduced_psd(instrument, frequency)[0] * (1 + 2.4 * y * y))
    always, before, after_22, after_44 = rule.slopes
    return keep(
        -always * log_f
        - log(noise)
        - before * jnp.maximum(binary.start - log_f, 0)
        - after_22 * jnp.maximum(log_f - binary.log_ringdown[0], 0)
        - after_44 * jnp.maximum(log_f - binary.log_ringdown[MODES.index((4, 4))], 0)
    )


def density(
    log_f: Array, strength: Array, binary: Landmarks, instrument: Instrument, rule: Rule
) -> Array:
    """Return panels per unit of ln f, given the log of the strength over that at its peak."""
    frequency, ringdown = exp(log_f), binary.ringdown[0]
    x, y = binary.mass * frequency, np.pi / SPEED_OF_LIGHT * instrument.arm_length * frequency
    # A remnant near the limit of spin rings at a high frequency, in a very narrow line.
    sharpness = (ringdown / 0.08) ** rule.sharpness[0] + (ringdown / rule.sharpness[1]) ** 10
    onset, sharpness = keep((rule.beating[1] * (4 * binary.eta) ** -rule.beating[2], sharpness))
    orbit = rule.orbit[0] * exp(-rule.orbit[1] * jnp.abs(log_f - binary.start))
    beating = rule.beating[0] / binary.eta / (1 + (onset / x) ** 3)
    ringing = rule.ringing[0] * sharpness / (1 + (rule.ringing[1] * ringdown / x) ** 6)
    change = 1 + rule.arms * y + orbit + beating + ringing
    return rule.scale * (exp(rule.power * strength) + rule.floor) * change
