"""The steps that the signal-to-noise ratio and the Fisher matrix share, for one binary."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from bhjax.binaries import Parameters
from bhjax.constants import MEGAPARSEC_SECONDS
from bhjax.fusion import keep
from bhjax.lisa import quadrature, response, window
from bhjax.lisa.detector import Instrument
from bhjax.lisa.noise import reduced_psd
from bhjax.lisa.orbit import wave_frame
from bhjax.lisa.panel_density import Rule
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


def plan(source: Source, merger_time: Array, instrument: Instrument, rule: Rule) -> quadrature.Plan:
    """Choose the frequencies for one binary."""
    ringdown = source.coefficients.phase_map.end[:, 0]
    bands = window.bands(source.coefficients, source.mass, source.eta, merger_time, instrument)
    return quadrature.plan(source.mass, source.eta, ringdown, bands, instrument, rule)


def sampling(nodes: quadrature.Nodes, view: Orientation, instrument: Instrument) -> Sampling:
    """Evaluate the instrument at one block of nodes."""
    noise = reduced_psd(instrument, nodes.frequency)
    # An empty panel has no weight, and the root of zero has no derivative.
    scale = keep(jnp.sqrt(4 * jnp.maximum(nodes.weight, 1e-60) / noise))
    return Sampling(
        nodes.frequency,
        response.gains(nodes.frequency, instrument.arm_length, scale),
        nodes.frequency * nodes.blur,
        keep(jnp.where(nodes.in_band, 1 / view.distance, 0.0)),
    )


def emit(source: Source, at: Sampling) -> phenom_hm.Modes:
    """Return each mode's strain amplitude, its phase, and its time from merger in seconds."""
    amplitude, phase, time = phenom_hm.evaluate(source.coefficients, source.mass * at.frequency)
    scale = source.mass**2 * at.inverse_distance
    return keep(phenom_hm.Modes(scale * amplitude, phase, source.mass * time))


def arrive(modes: phenom_hm.Modes, view: Orientation, at: Sampling) -> response.Incident:
    """Return each mode at the constellation, per unit amplitude.

    The factor exp(2πif t_merger) is the same in every mode, and is left out.
    """
    time, phase = modes.time + view.merger_time, modes.phase + ORDER * view.phase
    return response.incident(view.frame, time, phase, at.gains)


def receive(
    wave: response.Incident, pattern: Array, gains: response.Gains, store: Callable = keep
) -> tuple[list[response.Link], response.Complex]:
    """Return the links, and whitened A, E and T. What lies between goes through ``store``."""
    links = store(response.links(wave, gains))
    return links, response.channels(links, pattern, gains, store)
