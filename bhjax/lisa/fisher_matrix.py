"""Fisher matrices of many binaries, and the errors that they imply."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from jax import Array
from jaxtyping import Float

from bhjax.batching import Stage, is_traced, map_rows, namespace
from bhjax.binaries import Binaries, chirp_mass
from bhjax.lisa import fisher_kernel, uncertainty
from bhjax.lisa.detector import Detector
from bhjax.lisa.lensing import lensing_error
from bhjax.lisa.signal_to_noise import observed_status, run_kernel
from bhjax.pytree import pytree, static
from bhjax.results import Tabular
from bhjax.status import Status, describe
from bhjax.stepping import Grouped
from bhjax.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure
_ANGLES = uncertainty.PARAMETERS[6:]
_SHOWN = ("sigma_ln_chirp_mass", "sigma_chi_plus", "sigma_ln_distance", "sky_area")
_UNITS = {"sigma_merger_time": "s", "sky_area": "deg2", "chirp_mass_source": "solMass"}
_UNITS |= {f"sigma_{name}": "rad" for name in _ANGLES}


@pytree
@dataclass(frozen=True, repr=False)
class Fisher(Tabular):
    """Fisher matrices in ``parameters``. Each derived quantity is computed when first used.

    Masses are redshifted, q ≥ 1, χ± = (m₁χ₁ ± m₂χ₂)/M with the heavier body first, the merger
    time is in seconds and angles are in radians.
    """

    parameters: ClassVar[tuple[str, ...]] = uncertainty.PARAMETERS

    sky_regular: Float[Array, "n 11 11"]  # with east and north for longitude and latitude
    binaries: Binaries
    detector: Detector
    prior: bool = static(True)
    lensing: bool = static(True)
    bounds: bool = static(True)

    def __len__(self) -> int:
        return len(self.binaries)

    def __repr__(self) -> str:
        if is_traced(self.sky_regular):
            return f"Fisher({self.sky_regular})"
        shown = {"snr": self.snr} | {name: self.errors[name] for name in _SHOWN}
        frame = Table({name: np.ravel(values) for name, values in shown.items()}).to_pandas()
        return (
            f"Fisher({describe(self.status)}; {'with' if self.prior else 'no'} priors)\n"
            + frame.to_string(max_rows=10, float_format="{:.4g}".format)
        )

    @property
    def matrix(self) -> Float[Array, "n 11 11"]:
        """Γ_ij = (∂_i h | ∂_j h), always without priors."""
        return self._each(uncertainty.matrix)

    @property
    def snr(self) -> Float[Array, " n"]:
        """The signal-to-noise ratio, within the accuracy of ``lisa.snr``."""
        xp, squared = namespace(self.sky_regular), self.sky_regular[..., 5, 5]
        return xp.where(squared == 0, 0.0, xp.sqrt(xp.where(squared == 0, 1.0, squared)))

    @property
    def covariance_root(self) -> Float[Array, "n 11 11"]:
        """R, for which RᵀR is the covariance. Unit normals times R have that covariance."""
        return self._each(uncertainty.covariance_root)

    @property
    def covariance(self) -> Float[Array, "n 11 11"]:
        """The covariance under the priors and bounds; without priors, the matrix's inverse."""
        root = self.covariance_root
        return root.swapaxes(-1, -2) @ root

    @property
    def errors(self) -> dict[str, Float[Array, " n"]]:
        """Marginal 1σ errors as ``sigma_…``, and ``sky_area`` (90%, deg²).

        ``sigma_ln_distance`` is the detector's alone. ``sigma_ln_distance_lensed``,
        ``sigma_redshift`` and the source-frame masses include lensing unless ``lensing`` is false.
        """
        sigmas, area, _ = self._inverted
        names = [f"sigma_{name}" for name in uncertainty.PARAMETERS + uncertainty.DERIVED]
        errors = {name: sigmas[:, i] for i, name in enumerate(names)} | {"sky_area": area}
        xp, unbounded = namespace(area), (self.snr.ravel() == 0) & (not self.prior)
        return {
            name: self.binaries.masked(xp.where(unbounded, np.inf, v), self._rows[2])
            for name, v in errors.items()
        }

    @property
    def sky_area(self) -> Float[Array, " n"]:
        """The area of the 90% ellipse, in square degrees."""
        return self.errors["sky_area"]

    @property
    def status(self) -> Any:
        """Each row's flags."""
        singular = self._inverted[2].reshape(self.snr.shape) & (self.snr > 0)
        flag = namespace(singular).where(singular, int(Status.SINGULAR), 0)
        return observed_status(self.binaries, self.detector, self.snr) | flag

    def table(self) -> Table:
        """Return the rows, in order, with ``snr``, the errors and ``status``."""
        given, binaries = self.binaries.table(), self.binaries
        redshift = self.binaries.masked(self._redshift)
        with np.errstate(invalid="ignore"):
            mass = chirp_mass(binaries.mass_1_detector, binaries.mass_2_detector) / (1 + redshift)
        results = {"snr": self.snr, **self.errors, "chirp_mass_source": mass}
        if "redshift" not in given:
            results["redshift"] = redshift
        settings = {
            "detector": self.detector.settings(),
            "cosmology": binaries.known_cosmology().settings(),
            "prior": self.prior,
            "bounds": self.prior and self.bounds,
            "lensing": self.lensing,
        }
        return given.with_results(results, self.status, settings, _UNITS)

    def plot(self, row: int = 0, parameters: Sequence[str] | None = None) -> "Figure":
        """Return one binary's error ellipses; by default in masses, spins and distance."""
        from bhjax import plot

        return plot.fisher_figure(self, row, parameters)

    @property
    def _priors(self) -> Any:
        switches: Any = np.array([self.prior, self.prior and self.bounds])
        return uncertainty.Priors(*switches)

    def _each(self, kernel: Stage) -> Any:
        *rows, valid = self._rows
        return self.binaries.masked(map_rows([Grouped(kernel)], rows, self._priors), valid)

    @cached_property
    def _rows(self) -> tuple[Any, Any, Any]:
        binary, valid = self.binaries.kernel_rows()
        matrices = self.sky_regular.reshape(-1, 11, 11)
        if is_traced(matrices, valid) or not valid.all():
            matrices = namespace(matrices, valid).where(valid[:, None, None], matrices, np.eye(11))
        return matrices, binary, valid

    @cached_property
    def _redshift(self) -> Any:
        distance = self._rows[1].luminosity_distance
        return self.binaries.known_cosmology().redshift(distance)

    @cached_property
    def _inverted(self) -> tuple[Any, Any, Any]:
        (matrices, binary, _), redshift = self._rows, self._redshift
        slope = self.binaries.known_cosmology().redshift_slope(redshift) / (1 + redshift)
        row = uncertainty.Row(
            matrices, binary, redshift, slope, self.lensing * lensing_error(redshift)
        )
        return map_rows([Grouped(uncertainty.errors)], row, self._priors, label="Errors")


def fisher(
    binaries: Binaries,
    detector: Detector | None = None,
    *,
    prior: bool = True,
    bounds: bool = True,
    lensing: bool = True,
) -> Fisher:
    """Return the Fisher matrices, with the band's edges held fixed in the derivatives.

    Γ_ij = (∂_i h | ∂_j h), over what is heard within the mission. A binary out of range gives NaN.

    Args:
        binaries: The sources.
        detector: By default, LISA for four years with confusion noise.
        prior: Let the errors and the covariance know each parameter's physical range, which keeps
            unmeasured directions finite. Without it they come from the inverse of Γ alone.
        bounds: With ``prior``, cut the Gaussian at q ≥ 1 and |χ| ≤ 1. Otherwise the spins have
            Gaussian priors as wide as their range, like the other parameters.
        lensing: Add weak lensing to the errors of the redshift and the source-frame masses.
    """
    detector = detector or Detector()
    binaries = binaries.during(detector.years)
    matrices = run_kernel(fisher_kernel.STAGES, binaries, detector, "Fisher matrices", warn=True)
    return Fisher(matrices, binaries, detector, bool(prior), bool(lensing), bool(bounds))
