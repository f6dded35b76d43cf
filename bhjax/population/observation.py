"""Mock missions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from bhjax.errors import InputError, require_within
from bhjax.population.channels import Channel, Mergers, join, mixture_weights, shared_cosmology
from bhjax.population.detection import Trial, trial
from bhjax.population.events import EVENT_LIMIT, Events, Truth
from bhjax.population.measurement import measure
from bhjax.population.selection import select
from bhjax.population.survey import Survey
from bhjax.randomness import stream

MERGER_LIMIT = 10_000_000
_BATCH = 16384
_TRUE_SAMPLE = 16384


def _draw(
    channels: Sequence[Channel], shares: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[Mergers, np.ndarray]:
    """Return mergers of the mixture in random order, and the channel of each."""
    counts = rng.multinomial(count, shares)
    mergers = join([each.draw(n, rng) for each, n in zip(channels, counts, strict=True)])
    order = rng.permutation(count)
    return mergers.take(order), np.repeat(np.arange(len(channels)), counts)[order]


class Mission(NamedTuple):
    """Mergers that are detected, and not yet measured."""

    outcome: Trial
    survey: Survey
    truth: Truth
    rng: np.random.Generator

    def events(self) -> Events:
        """Measure them."""
        measured = measure(self.outcome, self.survey, self.rng)
        return Events(measured, self.outcome.snr, self.survey, self.truth)


def observe(
    channels: Sequence[Channel],
    survey: Survey | None = None,
    *,
    alpha: float | Sequence[float] = 0.5,
    events: int | None = None,
    seed: int = 0,
) -> Events:
    """Simulate a mission, with mergers at α × the first channel's rate + (1 − α) × the second's.

    The number of mergers is Poisson. With ``events``, the mission instead goes on until that many
    are detected, with the confusion noise and the span of merger times of the survey's years.
    For other than two channels, ``alpha`` lists the weight of each.
    """
    return fly(channels, survey or Survey(), alpha, events, seed).events()


def fly(
    channels: Sequence[Channel],
    survey: Survey,
    alpha: float | Sequence[float],
    events: int | None,
    seed: int,
) -> Mission:
    """Do the part of ``observe`` that tells how many events there are."""
    cosmology = shared_cosmology(channels)
    weights = mixture_weights(alpha, len(channels))
    rates = weights * np.array([float(each.rate) for each in channels])
    shares, rng = rates / rates.sum(), stream(seed, "observe")
    if events is None:
        expected = rates.sum() * float(survey.years)
    else:
        require_within("events", events, 0, EVENT_LIMIT)
        fraction = sum(
            s * select(each, survey).fraction for s, each in zip(shares, channels, strict=True) if s
        )
        if events and not fraction:
            raise InputError(
                f"no merger of this mixture is detectable, so {events} cannot be found"
            )
        expected = events / fraction if events else 0.0
    if expected > MERGER_LIMIT:
        raise InputError(
            f"this takes {expected:.3g} mergers, over the limit of {MERGER_LIMIT:,}; "
            "are the rates per year?"
        )

    def run(count: int) -> tuple[Trial, Mergers, np.ndarray, np.ndarray]:
        mergers, origin = _draw(channels, shares, count, rng)
        binaries = mergers.oriented(cosmology, survey.years, rng)
        outcome = trial(binaries, mergers.redshift, survey, rng)
        everything = (outcome, mergers, origin, merged + 1 + np.arange(count))
        return jax.tree.map(lambda column: column[outcome.detected], everything)

    total = rng.poisson(expected) if events is None else np.inf
    wanted = np.inf if events is None else events
    parts: list[Any] = []
    merged = found = 0
    while not parts or (merged < total and found < wanted):
        count = int(min(_BATCH, total - merged, 1.2 * expected + 16))
        parts.append(run(count))
        merged, found = merged + count, found + len(parts[-1][2])
        if events is None and found > EVENT_LIMIT:
            raise InputError(f"more than the limit of {EVENT_LIMIT:,} mergers are detected")
    outcome, mergers, origin, serial = jax.tree.map(lambda *x: np.concatenate(x)[:events], *parts)

    if events is not None:
        # The mission ends at its last event, and N_α is the rate times the wait for it.
        merged = int(serial.max(initial=0))
        expected = stream(seed, "wait").gamma(merged)
    settings = {
        "channels": [each.name for each in channels],
        "weights": weights.tolist(),
        "n_alpha": float(expected),
        "n_merged": merged,
        "seed": int(seed),
        "cosmology": cosmology.settings(),
    }
    population = _draw(channels, shares, _TRUE_SAMPLE, stream(seed, "true population"))[0]
    return Mission(outcome, survey, Truth(mergers, origin, population, settings), rng)
