"""The likelihood of one injected binary, for samplers and optimizers."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import numpy as np

from bhjax.batching import is_traced, map_rows, namespace
from bhjax.binaries import Binaries
from bhjax.errors import InputError
from bhjax.lisa import likelihood_kernel
from bhjax.lisa.coordinates import from_fisher, to_fisher
from bhjax.lisa.detector import Detector
from bhjax.lisa.injection import Injection, inject, with_noise
from bhjax.lisa.signal_to_noise import start_note
from bhjax.lisa.uncertainty import PARAMETERS
from bhjax.pytree import pytree, static
from bhjax.randomness import stream
from bhjax.status import describe


@pytree
@dataclass(frozen=True, init=False, repr=False, eq=False)
class Likelihood:
    """ln L = −½(d − h|d − h) + ½(n|n), for data d that hold one binary and noise n.

    It is zero at the truth. Without noise, its Hessian there is minus the Fisher matrix. Every
    template is cut to the band of the injection. A pytree, which ``jit`` can take as an argument.

    Args:
        binary: ``Binaries`` with one row.
        detector: By default, LISA with confusion noise.
        noise: Add Gaussian noise, drawn from ``seed``.
    """

    parameters: ClassVar[tuple[str, ...]] = PARAMETERS

    binary: Binaries
    detector: Detector
    injection: Injection
    seed: np.ndarray
    noise: bool = static(False)

    def __init__(
        self,
        binary: Binaries,
        detector: Detector | None = None,
        *,
        noise: bool = False,
        seed: int = 0,
    ) -> None:
        detector, rng = detector or Detector(), stream(seed, "strain noise")
        if not isinstance(binary, Binaries) or len(binary) != 1:
            raise InputError(f"a likelihood needs Binaries with exactly one row, not {binary!r}")
        if is_traced(binary, detector):
            raise InputError("make the Likelihood outside jit, grad and vmap, and call it inside")
        if binary.status.any():
            raise InputError(f"the binary is out of range: {describe(binary.status)}")
        binary = binary.during(detector.years)
        row = jax.tree.map(lambda column: column[0], binary.kernel_rows()[0])
        with jax.core.eval_context():
            injection = jax.device_get(inject(row, detector.instrument()))
        if not injection.blocks.at.inverse_distance.any():
            raise InputError("the binary never enters the detector's band during the mission")
        if note := start_note(binary, detector):
            warnings.warn(note, stacklevel=2)
        if noise:
            injection = with_noise(injection, rng)
        vars(self).update(binary=binary, detector=detector, injection=injection)
        vars(self).update(seed=np.asarray(seed), noise=bool(noise))

    def __repr__(self) -> str:
        noise = f"noise from seed {self.seed}" if self.noise else "no noise"
        return f"Likelihood({noise}) of {', '.join(self.parameters)}"

    @property
    def truth(self) -> Any:
        """The injected values of ``parameters``."""
        return to_fisher(self.binary.parameters).reshape(len(PARAMETERS))

    def __call__(self, points: Any = None, /, **values: Any) -> Any:
        """Return ln L at each point, and −∞ with a gradient of zero at one that is out of range.

        ``points`` is ``Binaries``, or an array with ``parameters`` on its last axis; by default,
        the truth. Any of ``parameters`` that is given by keyword replaces its value.
        """
        if not isinstance(points, Binaries):
            columns = from_fisher(self._points(points, values))
            points = Binaries.tree_unflatten((None, False), columns)
        elif values:
            raise InputError(f"give Binaries or {', '.join(values)}, not both")
        rows, valid = points.during(self.detector.years).kernel_rows()
        if is_traced(rows, self.injection):
            found = likelihood_kernel.traced(rows, self.injection)
        else:
            found = map_rows(likelihood_kernel.VALUE, rows, self.injection, label="Likelihood")
        found = namespace(found, valid).where(valid, found, -np.inf)
        return found.reshape(np.shape(points.chi_1))[()]

    def _points(self, points: Any, values: dict[str, Any]) -> Any:
        if unknown := [name for name in values if name not in PARAMETERS]:
            raise InputError(f"{', '.join(unknown)} is not one of {', '.join(PARAMETERS)}")
        points = self.truth if points is None else points
        xp = namespace(points, values)
        try:
            given = xp.moveaxis(xp.asarray(points, np.float64), -1, 0)
            columns = dict(zip(PARAMETERS, given, strict=True)) | values
            arrays = [xp.asarray(column, np.float64) for column in columns.values()]
            return xp.stack(xp.broadcast_arrays(*arrays), axis=-1)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"points must be numbers with the {len(PARAMETERS)} parameters on their last "
                f"axis, in a shape that fits any keywords ({error})"
            ) from error
