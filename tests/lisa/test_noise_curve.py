"""A noise curve and its detector agree on the arms' length."""

import numpy as np
import pytest

from bhjax import InputError, lisa
from bhjax.constants import SPEED_OF_LIGHT

SHORT = 1.7e8
FREQUENCY = np.geomspace(1e-4, 0.5, 2000)
SENSITIVITY = {"frequency": FREQUENCY, "sensitivity": 1e-40 * (1 + (3e-3 / FREQUENCY) ** 4)}
BINARIES = lisa.Binaries(
    mass_1_detector=np.geomspace(1e6, 2e7, 16), mass_2_detector=8e5, chi_1=0, chi_2=0, redshift=2
)


def snr(**settings):
    return lisa.snr(BINARIES, lisa.Detector(confusion=False, **settings))


def test_a_sensitivity_means_the_same_for_any_arms():
    curve = lisa.NoiseCurve.from_columns(**SENSITIVITY)
    ratios = snr(noise_curve=curve, arm_length=SHORT) / snr(noise_curve=curve)
    np.testing.assert_allclose(ratios, 1, atol=0.03)


def test_tdi_spectra_take_the_detectors_arms():
    angular = 2 * np.pi * FREQUENCY
    y = angular * SHORT / (2 * SPEED_OF_LIGHT)
    mass = 9e-30 * (1 + (4e-4 / FREQUENCY) ** 2) * (1 + (FREQUENCY / 8e-3) ** 4) / angular**2
    optics = 2.25e-22 * (1 + (2e-3 / FREQUENCY) ** 4) * angular**2
    psd = 2 * (3 + 2 * np.cos(2 * y) + np.cos(4 * y)) * mass + (2 + np.cos(2 * y)) * optics
    psd *= 8 * np.sin(2 * y) ** 2 / SPEED_OF_LIGHT**2
    curve = lisa.NoiseCurve.from_columns(frequency=FREQUENCY, psd_a=psd)
    expected = snr(arm_length=SHORT)
    np.testing.assert_allclose(snr(noise_curve=curve, arm_length=SHORT), expected, rtol=2e-3)


def test_a_detector_takes_the_arms_that_its_curve_states():
    curve = lisa.NoiseCurve.from_columns(**SENSITIVITY, arm_length=SHORT)
    detector = lisa.Detector(noise_curve=curve)
    assert detector.arm_length == SHORT
    again = lisa.Detector.from_settings(detector.settings())
    np.testing.assert_array_equal(lisa.snr(BINARIES, again), lisa.snr(BINARIES, detector))
    with pytest.raises(InputError, match="arms of 1.7e"):
        lisa.Detector(noise_curve=curve, arm_length=2.5e9)


def test_amplitudes_give_the_sensitivity(tmp_path):
    sensitivity = SENSITIVITY["sensitivity"]
    np.savetxt(tmp_path / "asd.txt", np.transpose([FREQUENCY, sensitivity**0.5]), header="f ASD")
    strain = np.sqrt(FREQUENCY * sensitivity)
    for curve in (
        lisa.read_noise_curve(tmp_path / "asd.txt", columns={"frequency": "f"}),
        lisa.NoiseCurve.from_columns(frequency=FREQUENCY, characteristic_strain=strain),
    ):
        np.testing.assert_allclose(np.exp(curve.log_psd[0]), sensitivity)
