"""The kernels against the defining equations, written out in complex NumPy on a dense grid."""

import numpy as np
import pytest

from bhjax import lisa, waveform
from bhjax.binaries import Parameters
from bhjax.constants import ASTRONOMICAL_UNIT, SOLAR_MASS_SECONDS, SPEED_OF_LIGHT, YEAR

ARM = 2.5e9
BINARIES = {
    "heavy": Parameters(3e7, 8e6, 0.6, -0.3, 2e4, 1.1, 0.7, 2.2, 0.5, 0.9, 1.1e7),
    "intermediate": Parameters(1.5e5, 6e4, -0.4, 0.8, 5e4, 2.2, 4.0, 5.1, -0.9, 2.5, 9e7),
    # At its merger this one's wave runs along a link, where the response is 0/0 as we write it.
    "along a link": Parameters(4e5, 1e5, 0.3, 0.5, 3e4, 0.8, 1.0, np.pi / 2, 0.0, 0.4, 0.0),
}


def tdi_noise(f, years=None):
    y, angular = np.pi * f * ARM / SPEED_OF_LIGHT, 2 * np.pi * f
    mass = 9e-30 * (1 + (4e-4 / f) ** 2) * (1 + (f / 8e-3) ** 4) / (angular * SPEED_OF_LIGHT) ** 2
    optics = 2.25e-22 * (1 + (2e-3 / f) ** 4) * (angular / SPEED_OF_LIGHT) ** 2
    a = 8 * (2 * (3 + 2 * np.cos(2 * y) + np.cos(4 * y)) * mass + (2 + np.cos(2 * y)) * optics)
    t = 32 * np.sin(y) ** 2 * (4 * np.sin(y) ** 2 * mass + optics)
    if years:
        fall, knee = 10**-2.7 * years**-0.25, 10**-2.47 * years**-0.27
        galaxy = 1.14e-44 * f ** (-7 / 3) * np.exp(-((f / fall) ** 1.8))
        a = a + 6 * (2 * y) ** 2 * galaxy * (1 + np.tanh((knee - f) / 0.31e-3)) / 2
    return np.array([a, a, t]) * np.sin(2 * y) ** 2


def tdi_signal(f, b, band):
    """``band`` is that of mode 22, or says by (l, m) at which frequencies each mode is heard."""
    lon, lat, psi = b.ecliptic_longitude, b.ecliptic_latitude, b.polarization
    k = -np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    u = np.array([np.sin(lon), -np.cos(lon), 0])
    w = np.array([-np.sin(lat) * np.cos(lon), -np.sin(lat) * np.sin(lon), np.cos(lat)])
    e1, e2 = u * np.cos(psi) + w * np.sin(psi), w * np.cos(psi) - u * np.sin(psi)
    y = np.pi * f * ARM / SPEED_OF_LIGHT
    z, total = np.exp(2j * y), 0
    for lm, mode in waveform.modes(f, *b[:5], b.merger_time).items():
        plus, cross = map(np.asarray, waveform.polarizations({lm: mode}, b.inclination, b.phase))
        a = 2 * np.pi * np.asarray(mode.time) / YEAR
        sin, cos = np.sin(a), np.cos(a)
        places = [
            ASTRONOMICAL_UNIT * np.array([cos, sin, 0 * a])
            + ARM / 12**0.5 * np.array([
                sin * cos * np.sin(n) - (1 + sin**2) * np.cos(n),
                sin * cos * np.cos(n) - (1 + cos**2) * np.sin(n),
                -(3**0.5) * np.cos(a - n),
            ])
            for n in 2 * np.pi / 3 * np.arange(3)
        ]  # fmt: skip
        link = {}
        for s, r in [(0, 1), (1, 0), (1, 2), (2, 1), (2, 0), (0, 2)]:
            n = (places[r] - places[s]) / ARM
            strain = plus * ((e1 @ n) ** 2 - (e2 @ n) ** 2) + cross * 2 * (e1 @ n) * (e2 @ n)
            delay = np.exp(1j * y * (1 + k @ (places[s] + places[r]) / ARM))
            link[s, r] = 1j * y * np.sinc(y * (1 - k @ n) / np.pi) * delay * strain
        first, second, third = (
            (1 - z * z) * (link[c, a] + z * link[a, c] - link[b, a] - z * link[a, b])
            for a, b, c in [(0, 1, 2), (1, 2, 0), (2, 0, 1)]
        )
        mixed = [third - first, first - 2 * second + third, first + second + third]
        if isinstance(band, dict):
            inside = band[lm]
        else:
            inside = (f > band[0] * lm[1] / 2) & (f < band[1] * lm[1] / 2)
        total = total + inside * np.array(mixed) / np.sqrt([[2], [6], [3]])
    return total


def dense_grid(b, years, count):
    """Return frequencies, the factors that whiten a signal there, and the band of mode 22."""
    mass, eta = (b[0] + b[1]) * SOLAR_MASS_SECONDS, b[0] * b[1] / (b[0] + b[1]) ** 2
    band = (
        max(1e-5, (256 * eta * YEAR / (5 * mass)) ** (-3 / 8) / (np.pi * mass)),
        min(0.5, 0.3 / mass),
    )
    edges = np.geomspace(max(1e-5, band[0] / 2), min(0.5, 2 * band[1]), count + 1)
    f = (edges[1:] * edges[:-1]) ** 0.5
    return f, np.sqrt(4 * np.diff(edges) / tdi_noise(f, years)), band


def moved(b, step):
    """Move a binary in the Fisher parameters."""
    total, (m1, m2) = b[0] + b[1], b[:2]
    q, chirp = m1 / m2 + step[1], (m1 * m2) ** 0.6 / total**0.2 * np.exp(step[0])
    plus, minus = (
        (m1 * b.chi_1 + m2 * b.chi_2) / total + step[2],
        (m1 * b.chi_1 - m2 * b.chi_2) / total + step[3],
    )
    m2 = chirp * (1 + q) ** 0.2 / q**0.6
    spins = (plus + minus) * (1 + q) / (2 * q), (plus - minus) * (1 + q) / 2
    return Parameters(
        q * m2, m2, *spins, b[4] * np.exp(step[5]), *(b[5:10] + step[6:]), b[10] + step[4]
    )


@pytest.mark.parametrize(
    ("name", "years"), [("heavy", None), ("intermediate", 2.0), ("along a link", None)]
)
def test_snr_and_errors(name, years):
    b = BINARIES[name]
    f, whiten, band = dense_grid(b, years, 60_000)
    steps = np.diag([1e-8, 1e-7, 1e-7, 1e-7, 1e-3, *[1e-5] * 6]) * (30 if name == "heavy" else 1)
    changes = [tdi_signal(f, moved(b, s), band) - tdi_signal(f, moved(b, -s), band) for s in steps]
    slopes = (whiten * np.array(changes)).reshape(11, -1) / (2 * np.diag(steps)[:, None])
    expected = (slopes @ slopes.conj().T).real

    binaries, detector = (
        lisa.Binaries(**b._asdict()),
        lisa.Detector(confusion=bool(years), years=years or 4, last_year=True),
    )
    snr = np.linalg.norm(whiten * tdi_signal(f, b, band))
    assert lisa.snr(binaries, detector)[0] == pytest.approx(snr, rel=1e-3)
    found, scale = (
        lisa.fisher(binaries, detector, prior=False),
        np.sqrt(np.outer(*[np.diag(expected)] * 2)),
    )
    np.testing.assert_allclose(found.matrix[0] / scale, expected / scale, atol=5e-3)
    variances = np.diag(np.linalg.inv(expected / scale) / scale)
    np.testing.assert_allclose(np.diag(found.covariance[0]) ** 0.5, variances**0.5, rtol=0.02)


def test_a_table_of_the_same_noise_gives_the_same_snr(tmp_path):
    f = np.geomspace(1e-5, 0.5, 3000)
    a, _, t = tdi_noise(f)
    np.savetxt(tmp_path / "noise.txt", np.column_stack([f, a, t]), header="frequency psd_a psd_t")
    own = lisa.Detector(noise_curve=lisa.read_noise_curve(tmp_path / "noise.txt"))
    binaries = lisa.Binaries(
        mass_1_source=np.geomspace(1e2, 1e8, 20),
        mass_2_source=np.geomspace(60, 3e7, 20),
        redshift=1,
        chi_1=0.3,
        chi_2=0,
    )
    np.testing.assert_allclose(lisa.snr(binaries, own), lisa.snr(binaries), rtol=1e-3)
    again = lisa.Detector.from_settings(own.settings())
    np.testing.assert_array_equal(lisa.snr(binaries, again), lisa.snr(binaries, own))


@pytest.mark.parametrize("mass", [3e4, 3e6])
def test_a_sensitivity_gives_the_sky_averaged_snr_and_its_range_is_the_band(mass):
    f = np.geomspace(1e-3, 0.2, 4000)
    sensitivity = 1e-40 * (1 + (3e-3 / f) ** 4)
    curve = lisa.NoiseCurve.from_columns(frequency=f, sensitivity=sensitivity)
    binaries = lisa.Binaries(
        mass_1_detector=np.full(4000, mass),
        mass_2_detector=mass / 2,
        chi_1=0,
        chi_2=0,
        luminosity_distance=1e4,
        inclination=1.0,
    )
    found = (
        lisa.snr(binaries, lisa.Detector(noise_curve=curve, confusion=False, modes=[(2, 2)])) ** 2
    )
    plus, cross = waveform.polarizations(
        waveform.modes(f, mass, mass / 2, 0, 0, 1e4, modes=[(2, 2)]), 1.0, 0.0
    )
    expected = 4 * np.trapezoid((np.abs(plus) ** 2 + np.abs(cross) ** 2) / sensitivity, f)
    assert found.mean() == pytest.approx(expected, abs=4 * found.std() / 4000**0.5)
