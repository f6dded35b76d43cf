"""Units are converted as astropy converts them, or refused; and names are mapped."""

import h5py
import numpy as np
import pandas as pd
import pytest
from astropy import units as u
from astropy.table import MaskedColumn, QTable
from astropy.table import Table as AstropyTable

from bhjax import InputError, lisa
from bhjax.tables import SharedColumns, read_chunks, read_table
from bhjax.tables.units import converted

KNOWN = {"mass": "solMass", "phase": "rad", "redshift": "", "size": None}


def read(tmp_path, text, columns=None):
    (tmp_path / "t.csv").write_text(text)
    return read_table(tmp_path / "t.csv", KNOWN, columns)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("g", "solMass"),
        ("1e10 solMass", "solMass"),
        ("cm", "Mpc"),
        ("km", "kpc"),
        ("pc", "Gpc"),
        ("d", "s"),
        ("Myr", "s"),
        ("kyr", "Gyr"),
        ("deg", "rad"),
        ("mHz", "1 / yr"),
        ("Gpc-3", "1 / Mpc3"),
        ("kg / s", "solMass / yr"),
        ("W / (Hz kg)", "erg / (s Hz solMass)"),
    ],
)
@pytest.mark.parametrize("style", ["generic", "fits", "unicode"])
def test_factors_are_astropys(theirs, ours, style):
    found = converted(np.ones(1), u.Unit(theirs).to_string(style), ours, "x")
    assert found == pytest.approx(u.Unit(theirs).to(ours), rel=1e-14, abs=0)


@pytest.mark.parametrize(
    ("theirs", "ours", "value"),
    [
        *((each, "solMass", 2) for each in ("Msun", "M_sun", "MSUN", "M☉", r"$M_{\odot}$")),
        *((each, "solMass", 2e10) for each in ("10^10 Msun", "10¹⁰ M☉", "1E+10*Msol")),
        *((each, "1 / Mpc3", 2) for each in ("cMpc^-3", "Mpc**(-3)", "/Mpc³", "1/(Mpc)^3")),
        *((each, "", 2) for each in ("-", "1", "dimensionless")),
        ("erg/s/Hz", "erg / (Hz s)", 2),
        ("photons/s", "1 / s", 2),
        ("mag(AB)", "mag", 2),
        ("%", "", 0.02),
        ("dex(1000 solMass)", "solMass", 1e5),
    ],
)
def test_spellings(theirs, ours, value):
    assert converted(np.array(2.0), theirs, ours, "x") == value


@pytest.mark.parametrize(
    ("theirs", "ours", "cause"),
    [
        ("1e10 Msun/h", "solMass", "little h"),
        ("Msun / h", "solMass / yr", "little h"),
        ("h^3 Mpc^-3", "1 / Mpc3", "little h"),
        ("Mpc", "solMass", "something else"),
        ("deg", "", "something else"),
        ("Zsun", "", "no unit that we know"),
        ("MHz", "Hz", "no unit that we know"),
        ("log Msun", "solMass", "no unit that we know"),
        ("Msun/1e10", "solMass", "no unit that we know"),
        ("0 kg", "solMass", "no unit that we know"),
        ("Hz^-1/2", "1 / Hz", "no unit that we know"),
        ("1/sqrt(Hz)", "1 / Hz", "no unit that we know"),
    ],
)
def test_what_cannot_be_converted_is_refused(theirs, ours, cause):
    with pytest.raises(InputError, match=f"x is in .*{cause}"):
        converted(np.ones(1), theirs, ours, "x")


@pytest.mark.parametrize("name", [None, "t.ecsv", "t.h5"])
def test_astropys_logarithms_masks_and_other_columns(tmp_path, name):
    table = AstropyTable({"size": [1.0, 2.0] * u.kpc, "mass": [5.0, 6.0]})
    table["mass"].unit = u.dex(u.Msun)
    table["phase"] = MaskedColumn([180.0, 9.0], mask=[False, True], unit="deg")
    if name:
        table.write(
            tmp_path / name, **{"path": "t", "serialize_meta": True} if "h5" in name else {}
        )
    found = read_table(tmp_path / name if name else table, KNOWN)
    np.testing.assert_allclose([found["mass"], found["phase"]], [[1e5, 1e6], [np.pi, np.nan]])
    assert found.units == {"size": "kpc", "mass": "solMass", "phase": "rad"}


def test_units_that_other_libraries_attach_are_not_ignored():
    class Array(np.ndarray):  # as in pint, unyt and pynbody
        units = "kpc"

    frame = pd.DataFrame({"mass": [2.0], "redshift": [1.0]})
    frame.attrs["units"] = {"mass": "1e3 Msun"}
    assert read_table(frame, KNOWN)["mass"] == 2000
    own = dict(mass_1_detector=1e6, mass_2_detector=1e6, chi_1=0, chi_2=0)  # noqa: C408
    far = np.array([3e6]).view(Array)
    assert lisa.Binaries(**own, luminosity_distance=far).luminosity_distance == 3000
    with pytest.raises(InputError, match="mass is in m, and must be in solMass"):
        read_table(QTable({"mass": [1.0] * u.m}), KNOWN)


def test_a_simulations_code_units_must_be_stated(tmp_path):
    with h5py.File(tmp_path / "t.h5", "w") as file:
        file.update({"SubhaloMass": [2.0], "redshift": [1.0]})
        file["SubhaloMass"].attrs["h_scaling"] = -1
    with pytest.raises(InputError, match="SubhaloMass is in code units"):
        read_table(tmp_path / "t.h5", KNOWN, {"mass": "SubhaloMass"})
    stated = {"mass": "SubhaloMass [1.5e10 Msun]"}
    assert read_table(tmp_path / "t.h5", KNOWN, stated)["mass"] == 3e10


def test_conversion_keeps_bad_cells_bad_in_every_chunk(tmp_path):
    table = read(tmp_path, "mass [1e3 Msun],redshift\n1,1\nabc,1\n,1\n4,1\n")
    np.testing.assert_array_equal(table.numbers("mass"), [1000, np.nan, np.nan, 4000])
    assert table.unreadable("mass").tolist() == [False, True, False, False]
    assert list(read_chunks(tmp_path / "t.csv", KNOWN, 3))[1]["mass"] == 4000


def test_mapped_names(tmp_path):
    text = "redshift,z,M,m [g],phi_deg\n1,2,3,4,90\n"
    table = read(tmp_path, text, {"Redshift": "Z", "mass": "M", "size": "M", "phase": "phi_deg"})
    assert {name: values[0] for name, values in table.columns.items()} == {
        **{"input_redshift": 1, "redshift": 2, "mass": 3, "size": 3},
        **{"m [g]": 4, "phase": np.pi / 2},
    }
    numbered = read(tmp_path, "A title\n1 2.5 3\n4 5 6\n", {"mass": "column_2"})
    assert numbered["mass"].tolist() == [2.5, 5]


def test_shared_names_go_to_the_tables_that_they_fit(tmp_path):
    names = SharedColumns({"mass": "m", "count": "n", "other.csv:redshift": "n", "t.csv:size": "r"})
    assert list(read(tmp_path, "m,n,r\n1,2,3\n", names).columns) == ["mass", "n", "size"]
    assert names.used == {"mass", "t.csv:size"}


@pytest.mark.parametrize(
    ("text", "columns", "cause"),
    [
        ("mass,phi\n1,2\n", {"phase": "phi0"}, "no column phi0 to read as phase; it has mass, phi"),
        ("mass,phi\n1,2\n", {"faze": "phi"}, "faze is not one of mass, phase"),
        ("m [g],m [kg]\n1,2\n", {"mass": "m"}, "m could be any of"),
        ("mass (30 kpc),phase\n1,2\n", None, r"mass \(30 kpc\) is in 30 kpc, and must be in solM"),
        ("mass,redshift\nMsun/h,-\n1,2\n", None, "little h"),
        ("mass redshift phase\nkg deg\n1 2 3\n", None, "line 2: there are 2 units for 3 columns"),
        ("# %ECSV 1.0\n# ---\n# datatype: [\nmass phase\n1 2\n", None, "description .* damaged"),
    ],
)
def test_doubtful_names_and_units_name_the_cause(tmp_path, text, columns, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text, columns)
