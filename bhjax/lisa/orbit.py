"""Where the constellation is, and how it lies, relative to a source.

The triangle is rigid, and its centre circles the Sun at 1 AU once a year. At time zero the centre
is on the x axis of the ecliptic frame and spacecraft 1 is at its lowest point.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from bhjax.constants import ASTRONOMICAL_UNIT, YEAR
from bhjax.elementary import cos_sin, weighted_sum
from bhjax.fusion import keep

_CORNER = 2 * np.pi / 3 * np.arange(3)
_InPlane = tuple[Array, Array]  # towards spacecraft 1 from the centre, and a quarter turn on


class Axes(NamedTuple):
    """The wave frame, projected on the plane of the constellation."""

    k: _InPlane
    u: _InPlane
    w: _InPlane

    def middle(self, link: int) -> Array:
        """Return k · (middle of a link − centre), in arm lengths."""
        return _component(self.k, _CORNER[link]) * -(12**-0.5)

    def along(self, link: int) -> tuple[Array, ...]:
        """Return k, u and w along link n, which points from spacecraft n + 1 to n + 2."""
        return tuple(_component(vector, _CORNER[link] - np.pi / 2) for vector in self)


def _component(vector: _InPlane, angle: float) -> Array:
    return weighted_sum(np.round([np.cos(angle), np.sin(angle)], 15), vector)


def wave_frame(longitude: Array, latitude: Array) -> Float[Array, "3 3"]:
    """Return, as rows, the direction of propagation k and the transverse axes u and w."""
    (cos_lon, cos_lat), (sin_lon, sin_lat) = cos_sin(jnp.stack([longitude, latitude]))
    return jnp.array(
        [
            [-cos_lat * cos_lon, -cos_lat * sin_lon, -sin_lat],
            [sin_lon, -cos_lon, 0.0],
            [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat],
        ]
    )


def frame_rates(frame: Float[Array, "3 3"]) -> Float[Array, "2 3 3"]:
    """Return the change of the frame per radian that the source moves east, and north.

    The frame does not twist about k as it goes, so unlike longitude this is regular at the poles.
    """
    k, u, w = frame
    return jnp.array([[u, -k, 0 * w], [-w, 0 * u, k]])


def geometry(frame: Float[Array, "3 3"], time: Array) -> tuple[Array, Axes]:
    """Return k · centre in metres, and the axes, at barycentric times in seconds."""
    cos, sin = cos_sin(2 * np.pi / YEAR * time)

    def in_plane(vector: Array) -> _InPlane:
        x, y, z = vector
        tilt = (x * cos + y * sin) / 2 - 3**0.5 / 2 * z
        return keep((tilt * cos - x, tilt * sin - y))

    centre = ASTRONOMICAL_UNIT * (frame[0, 0] * cos + frame[0, 1] * sin)
    return centre, Axes(*map(in_plane, frame))


def drift(frame: Float[Array, "3 3"], time: Array) -> tuple[Array, ...]:
    """Return the orbit's effect in a second, as the motion of the source that would mimic it.

    That is radians east, north and in polarization, and what then remains of k · centre, in metres.
    The triangle is rigid, and turns once a year about an axis 60° from the ecliptic pole.
    """
    rate = 2 * np.pi / YEAR
    cos, sin = cos_sin(rate * time)
    outward = [x * cos + y * sin for x, y, _ in frame]
    twist, north, east = (
        -rate * (3**0.5 * out + z) / 2 for out, z in zip(outward, frame[:, 2], strict=True)
    )
    ahead = rate * (frame[0, 1] * cos - frame[0, 0] * sin)
    return east, north, twist, ASTRONOMICAL_UNIT * (ahead - east * outward[1] + north * outward[2])
