"""The detections of one mission, and their file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bhjax.binaries import UNITS
from bhjax.cosmology import Cosmology
from bhjax.errors import InputError
from bhjax.population.channels import Mergers
from bhjax.population.density import Densities, log_evidence
from bhjax.population.measurement import COORDINATES, Measurements, estimates
from bhjax.population.samples import Samples
from bhjax.population.survey import Survey
from bhjax.results import Tabular
from bhjax.storage import HDF5_SUFFIXES, PathLike, open_hdf5, stored_settings, write_hdf5
from bhjax.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure
EVENT_LIMIT = 200_000


@dataclass(frozen=True)
class Truth:
    """What a mock knows and an observer does not. Inference never reads it."""

    mergers: Mergers  # of each event
    channel: np.ndarray  # the index of each event's channel
    population: Mergers  # a large sample of the mixture, detected or not
    settings: dict[str, Any]  # channels, weights, n_alpha, n_merged, seed and cosmology


@dataclass(frozen=True, repr=False)
class Events(Tabular):
    """Detected mergers, each a Gaussian likelihood, and the survey that found them.

    Attributes:
        measured: ``centre`` (n, 5) and ``covariance`` (n, 5, 5) in ln(redshifted chirp mass),
            ln q, χ₊, χ₋ and ln(luminosity distance).
        snr: The observed signal-to-noise ratios.
        truth: Of mock events.
        file: Where they were read from, if they were.
        samples: Of real events. ``measured`` then holds only their means and covariances.
        names: Of real events.
    """

    measured: Measurements
    snr: np.ndarray
    survey: Survey
    truth: Truth | None = None
    file: Path | None = field(default=None, compare=False)
    samples: Samples | None = None
    names: tuple[str, ...] | None = None

    def __len__(self) -> int:
        return len(self.snr)

    def __repr__(self) -> str:
        return f"Events({len(self):,} detections, noise={self.survey.noise!r})"

    @property
    def cosmology(self) -> Cosmology | None:
        """The one in which mock events were made."""
        return Cosmology.recorded(self.truth.settings) if self.truth else None

    @property
    def labels(self) -> np.ndarray:
        """The name of each event, or else its number from one."""
        return np.array(self.names or [str(k + 1) for k in range(len(self))], object)

    @cached_property
    def effective_samples(self) -> np.ndarray:
        """How many equal samples each event is worth: infinite for a Gaussian likelihood."""
        if self.samples is None:
            return np.full(len(self), np.inf)
        return self.samples.summarize(len(self))[1]

    def estimates(self) -> np.ndarray:
        """Return a point for each event, which does not depend on the prior of its analysis."""
        return estimates(self.measured) if self.samples is None else self.measured.centre

    def log_evidence(self, densities: Densities) -> np.ndarray:
        """Return ln ∫ L q dθ for each event and density, up to a constant for each event."""
        if self.samples is None:
            return log_evidence(self.measured, densities)
        return self.samples.log_evidence(densities, len(self))

    def table(self) -> Table:
        """Return a row for each event: what was measured, its errors, and any true values."""
        centre, covariance = self.measured
        columns = {"snr": self.snr} | dict(zip(COORDINATES, centre.T, strict=True))
        columns |= {
            f"sigma_{name}": covariance[:, i, i] ** 0.5 for i, name in enumerate(COORDINATES)
        }
        if self.truth is not None:
            known = self.truth.mergers._asdict() | {"channel": self.truth.channel}
            columns |= {f"true_{name}": values for name, values in known.items()}
        return Table(columns, settings={"survey": self.survey.settings()})

    def plot(self) -> "Figure":
        """Return a figure of the measured masses and distances."""
        from bhjax import plot

        return plot.events_figure(self)

    def save(self, path: PathLike) -> None:
        """Write the events as HDF5."""
        arrays = {"snr": self.snr, **self.measured._asdict()}
        settings = {"survey": self.survey.settings(), "coordinates": COORDINATES}
        if self.samples is not None:
            arrays |= {f"samples/{name}": each for name, each in self.samples._asdict().items()}
            arrays["names"] = self.labels
        if self.truth is not None:
            settings["truth"] = self.truth.settings
            arrays["truth/channel"] = self.truth.channel
            for group, mergers in (
                ("truth", self.truth.mergers),
                ("population", self.truth.population),
            ):
                arrays |= {f"{group}/{name}": values for name, values in mergers._asdict().items()}
        write_hdf5(path, "events", arrays, settings, UNITS)


def listed(names: Sequence[str], most: int = 10) -> str:
    """Return the first names of some events, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def is_events_file(path: PathLike) -> bool:
    """Say whether this is a file of our own kind for events, or a folder that holds one."""
    if Path(path).is_dir():
        return (Path(path) / "events.h5").is_file() and is_events_file(Path(path) / "events.h5")
    if Path(path).suffix.lower() not in HDF5_SUFFIXES:
        return False
    with open_hdf5(path) as file:
        return file.attrs.get("kind") == "events"


def read_events(path: PathLike) -> Events:
    """Read an events file, or ``events.h5`` in a folder."""
    path = Path(path) / "events.h5" if Path(path).is_dir() else Path(path)
    with open_hdf5(path, "events") as file:
        settings, truth = stored_settings(file), None
        measured, snr = Measurements(file["centre"][:], file["covariance"][:]), file["snr"][:]
        if "truth" in settings:
            mergers, population = (
                Mergers(*(file[group][name][:] for name in Mergers._fields))
                for group in ("truth", "population")
            )
            truth = Truth(mergers, file["truth/channel"][:], population, settings["truth"])
        samples = names = None
        if "samples" in file:
            samples = Samples(*(file["samples"][name][:] for name in Samples._fields))
            names = tuple(file["names"].asstr()[:])
        survey = Survey.from_settings(settings["survey"])
    if measured.centre.shape != (len(snr), 5) or measured.covariance.shape != (len(snr), 5, 5):
        raise InputError(f"{path}: snr, centre and covariance do not have one row for each event")
    sound = np.isfinite(measured.centre).all(1) & np.isfinite(measured.covariance).all((1, 2))
    if not sound.all():
        raise InputError(f"{path}, event {np.argmin(sound) + 1}: its measurement is not finite")
    return Events(measured, snr, survey, truth, path, samples, names)
