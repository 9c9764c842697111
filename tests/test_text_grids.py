"""CSV files and ESRI grids, as people and cameras save them."""

import csv

import numpy as np
import pytest
from damage import survives

from guided_sr.errors import InputError
from guided_sr.io import read_measurement

GRID = np.array([[21.5, -3.25, 100.0], [22.75, 0.5, 7.0], [23.0, 1.5, 8.25], [24.5, 2.0, 9.75]])


def as_text(separator=",", decimal=".", ending="\n", cell="{}"):
    rows = (separator.join(cell.format(v).replace(".", decimal) for v in row) for row in GRID)
    return ending.join(rows) + ending


def indexed(text, separator, start):
    header = separator.join(["", *(str(start + i) for i in range(3))])
    rows = (f"{start + i}{separator}{row}{separator}" for i, row in enumerate(text.splitlines()))
    return "\n".join([header, *rows])


def read_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "grid.CSV").write_bytes(text.encode(encoding))
    return read_measurement(tmp_path / "grid.CSV")


@pytest.mark.parametrize(
    "text",
    [
        as_text(),
        as_text("\t", ending="\r\n"),
        as_text(";", ","),
        as_text("\t", ","),
        as_text(" ", ","),
        as_text("  ", cell="{:.4e}"),
        as_text(", ", ending="\n\n"),
        as_text(",", ",", cell='"{}"'),
        "\ufeffCamera 7, 2024\nEmissivity,0.95\n\n" + indexed(as_text(), ",", 1),
        "sep=;\nSite 2;;\n" + indexed(as_text(";", ","), ";", 0) + "\n;;\nMean;18,2;",
        "0,1,2\n" + as_text(),
        "left,middle,right\n" + as_text(),
        "Frame 1," + as_text().strip().replace("\n", "\n,"),
    ],
)
def test_a_text_grid_as_people_save_it(text, tmp_path):
    np.testing.assert_array_equal(read_text(tmp_path, text).values[..., 0], GRID)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_text_grids_unit_and_missing_cells(encoding, tmp_path):
    raster = read_text(tmp_path, "All temperatures in °F.\n1.5,,3\n,,\nNaN,5,6\n7,8,9", encoding)
    assert raster.unit == "°F"
    expected = [[1.5, np.nan, 3], [np.nan] * 3, [np.nan, 5, 6], [7, 8, 9]]
    np.testing.assert_array_equal(raster.values[..., 0], expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (as_text()[:-6], "line 4 has 2 cells"),
        (as_text().replace("0.5", "hot"), "line 2 holds 'hot'"),
        (as_text() + "Frame two,,\n" + as_text(), "line 5 holds 'Frame two'"),
        ("1,234\t5,678\n2,345\t6,789\n", "decimals or thousands"),
        ("0,1,2,3\n500,600,700,800\n510,620,730,840\n", "index or data"),
        ("name,colour\nwall,grey\n", "no grid of numbers"),
    ],
)
def test_a_doubtful_text_grid_is_named(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, text)


def table(values, spelling="nan"):
    return "\n".join(",".join(str(v).replace("nan", spelling) for v in row) for row in values)


@pytest.mark.parametrize("spelling", ["", "NA"])
@pytest.mark.parametrize("edge", [np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]])
def test_a_text_grids_missing_edge_keeps_its_place(edge, spelling, tmp_path, rng):
    values = rng.normal(size=(5, 3))
    values[edge] = np.nan
    if edge == np.s_[:, -1] and not spelling:
        with pytest.raises(InputError, match="ends in a separator"):
            read_text(tmp_path, table(values, spelling))
    else:
        found = read_text(tmp_path, table(values, spelling)).values[..., 0]
        np.testing.assert_array_equal(found, values)


def numbered(text, start):
    return "".join(f"{start + i},{line}\n" for i, line in enumerate(text.splitlines()))


ESRI = "ncols 3\nnrows 4\nxllcorner 10\nyllcorner 20\ncellsize 2\nNODATA_value 7\n"
POINTS = "".join(f"{x},{y},{GRID[y, x]}\n" for y in range(4) for x in range(3))


@pytest.mark.parametrize("text", [indexed(as_text(), ",", 120), numbered(as_text(), 120)])
def test_a_text_grids_index_may_start_anywhere(text, tmp_path):
    np.testing.assert_array_equal(read_text(tmp_path, text).values[..., 0], GRID)


@pytest.mark.parametrize("step", [1, 0.25])
def test_a_ramp_is_no_index(step, tmp_path):
    ramp = np.arange(30).reshape(5, 6) * step
    np.testing.assert_array_equal(read_text(tmp_path, table(ramp)).values[..., 0], ramp)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (as_text() + "\n" + as_text(), "line 6 may start a second frame"),
        (2 * (indexed(as_text(), ",", 0) + "\n"), "frame|index"),
        (
            "".join(f"Frame {n}," + as_text().strip().replace("\n", "\n,") + "\n" for n in "12"),
            "frames",
        ),
        ("x,y,T\n" + POINTS, "list of points"),
        (POINTS, "list of points"),
        (numbered(table((9 * GRID).astype(int)), 120), "index or data"),
        ("Site 2,,\n,,\n" + as_text(), "line 2 has only empty cells"),
        ("In °C\nor in °F\n" + as_text(), "two units"),
        (ESRI.replace(" ", ",") + as_text(), "ESRI"),
        ("1.234;5,5\n7,25;8,5\n", "decimals or thousands"),
    ],
)
def test_a_text_grid_with_two_readings_is_refused(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, text)


def test_an_esri_grid_has_its_nodata_and_its_place(tmp_path):
    raster = read_text(tmp_path, ESRI + as_text(" "))
    np.testing.assert_array_equal(raster.values[..., 0], np.where(GRID == 7, np.nan, GRID))
    assert raster.grid.transform == (2, 0, 10, 0, -2, 28)


@pytest.mark.parametrize(
    ("title", "unit"),
    [
        ("Ambient 20 °C / Unit: °F", "°F"),
        ("Ambient 20 °C\nUnit,K", "K"),
        ("Ambient (°C): 20", ""),
        ("Camera 7 temperatures [°C]", "°C"),
    ],
)
def test_a_text_grids_unit_is_not_that_of_another_number(title, unit, tmp_path):
    assert read_text(tmp_path, f"{title}\n{as_text()}").unit == unit


def test_the_real_fluke_export_in_three_spellings(data, tmp_path):
    text = (data / "camera/exports/fluke_ti400.csv").read_text("utf-8-sig")
    expected = np.array([row[1:321] for row in csv.reader(text.splitlines()[5:])], float)
    assert expected.shape == (240, 320)
    for variant in (text, text.replace(",", "\t"), text.replace(",", ";").replace(".", ",")):
        raster = read_text(tmp_path, variant, "utf-8-sig")
        np.testing.assert_array_equal(raster.values[..., 0], expected)
        assert raster.unit == "°C"


def test_damaged_text_grids_give_a_result_or_a_message(tmp_path, rng):
    grid = ("Title °C\n" + indexed(as_text(), ",", 1)).encode()
    assert survives(read_measurement, tmp_path / "a.csv", grid, rng, rounds=1000)
