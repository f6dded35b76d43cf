"""The steps that the signal-to-noise ratio and the Fisher matrix share, for one binary."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from bhjax.binaries import Parameters
from bhjax.constants import MEGAPARSEC_SECONDS
from bhjax.fusion import keep
from bhjax.lisa import quadrature, response
from bhjax.lisa.detector import Instrument
from bhjax.lisa.noise import reduced_psd
from bhjax.lisa.orbit import wave_frame
from bhjax.waveform import phenom_hm
from bhjax.waveform.intrinsic import Intrinsic
from bhjax.waveform.multipoles import ORDER


class Sampling(NamedTuple):
    """What depends on frequency but is held fixed when the binary's parameters vary."""

    frequency: Float[Array, " n"]
    gains: response.Gains  # whitened and weighted: (a|b) is the plain sum of Re(a b*)
    reach: Float[Array, " n"]  # one over the time lag at which two modes stop interfering
    inverse_distance: Float[Array, "6 n"]  # in 1/s, and zero where a mode is out of band


class Orientation(NamedTuple):
    """The extrinsic parameters, in the form that the response takes."""

    frame: Float[Array, "3 3"]
    pattern: Float[Array, "4 6 1"]
    phase: Array
    merger_time: Array
    distance: Array  # in seconds


class Source(NamedTuple):
    """The intrinsic parameters, in the form that the waveform takes."""

    mass: Array
    eta: Array
    coefficients: phenom_hm.Coefficients


def source(mass: Array, intrinsic: Intrinsic, instrument: Instrument) -> Source:
    """Return the source with this total mass in seconds."""
    coefficients = phenom_hm.coefficients(intrinsic, instrument.published_phases)
    return Source(mass, intrinsic.eta, coefficients)


def orientation(binary: Parameters) -> Orientation:
    """Return where the binary is, and how it is turned."""
    return Orientation(
        wave_frame(binary.ecliptic_longitude, binary.ecliptic_latitude),
        response.pattern(binary.inclination, binary.polarization),
        binary.phase,
        binary.merger_time,
        binary.luminosity_distance * MEGAPARSEC_SECONDS,
    )


def plan(source: Source, instrument: Instrument, fineness: float = 1.0) -> quadrature.Plan:
    """Choose the frequencies for one binary."""
    ringdown = source.coefficients.phase_map.end[:, 0]
    return quadrature.plan(source.mass, source.eta, ringdown, instrument, fineness)


def sampling(nodes: quadrature.Nodes, view: Orientation, instrument: Instrument) -> Sampling:
    """Evaluate the instrument at one block of nodes."""
    noise = reduced_psd(instrument, nodes.frequency)
    # An empty panel has no weight, and the root of zero has no derivative.
    scale = keep(jnp.sqrt(4 * jnp.maximum(nodes.weight, 1e-60) / noise))
    return Sampling(
        nodes.frequency,
        response.gains(nodes.frequency, instrument.arm_length, scale),
        3.3 * nodes.frequency * nodes.spacing,
        keep(jnp.where(nodes.in_band, 1 / view.distance, 0.0)),
    )


def emit(source: Source, at: Sampling) -> phenom_hm.Modes:
    """Return each mode's strain amplitude, its phase, and its time from merger in seconds."""
    amplitude, phase, time = phenom_hm.evaluate(source.coefficients, source.mass * at.frequency)
    scale = source.mass**2 * at.inverse_distance
    return keep(phenom_hm.Modes(scale * amplitude, phase, source.mass * time))


def arrive(modes: phenom_hm.Modes, view: Orientation, at: Sampling) -> response.Incident:
    """Return each mode at each link, per unit amplitude.

    The factor exp(2πif t_merger) is the same in every mode, and is left out.
    """
    time, phase = modes.time + view.merger_time, modes.phase + ORDER * view.phase
    return response.incident(view.frame, time, view.pattern, phase, at.gains)


def receive(modes: phenom_hm.Modes, view: Orientation, at: Sampling) -> response.Complex:
    """Return whitened A, E and T of those."""
    return response.channels(arrive(modes, view, at), at.gains)


def coherence(lag: Array, at: Sampling) -> Array:
    """Return the weight of the cross term between two modes.

    Modes that pass a frequency a lag Δt apart beat at 2πΔt radians per hertz. Where that is too
    fast for the nodes, the true integral is all but zero and the sampled one would be noise, so
    the term is faded out smoothly, by about exp[−(reach · Δt)⁴].
    """
    return jnp.maximum(1 - (lag * at.reach) ** 4 / 8, 0) ** 8
