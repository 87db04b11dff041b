import datetime
import random
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from glt_tf import InputError
from glt_tf.data import units
from glt_tf.data.quantities import read_quantities
from glt_tf.data.values import as_text, as_value, read_flags


def amounts(*values, key="x", unit=None):
    found = read_quantities(key, values)
    return found.amounts(found.units[0] if unit is None else unit)


@pytest.mark.parametrize(
    "given",
    [None, float("nan"), np.float32("nan"), Decimal("sNaN"), np.datetime64("NaT"), "N/A", " ", "-"],
)
def test_every_way_to_leave_a_value_out(given):
    assert as_value(given, "it") is None


def test_a_data_frames_cells():
    pandas = pytest.importorskip("pandas")
    cells = [pandas.NA, pandas.NaT, pandas.Timestamp("2031-06-01"), np.float32(0.1), np.bool_(0)]
    cells += [np.datetime64("2031-06-01T09:30", "ns"), np.uint64(2**64 - 1), "Nan"]
    expected = ["unknown", "unknown", "2031-06-01", "0.1", "no"]
    expected += ["2031-06-01 09:30:00", str(2**64 - 1), "Nan"]
    assert [as_text(as_value(cell, "it")) for cell in cells] == expected


@pytest.mark.parametrize("given", [10**5000, "x" * 501, b"x"], ids=["number", "text", "bytes"])
def test_what_is_no_value_is_refused(given):
    with pytest.raises(InputError, match=r"^the cell is"):
        as_value(given, "the cell")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1,200", "950"], [1200, 950]),
        (["1,200", "0,5"], [1.2, 0.5]),
        (["1.200", "1.200,5"], [1200, 1200.5]),
        (["1.200", "2.5"], [1.2, 2.5]),
        ([Decimal("1.200"), "0,5"], [1.2, 0.5]),
        (["1 200,5", "1'300", "12.345.678"], [1200.5, 1300, 12345678]),
        (["12,34,567", "1e3", "\u22122", "(40)"], [1234567, 1000, -2, -40]),
        (["$1.2M", "-$5", "USD 40k", "3 dollars", 7], [1200000, -5, 40000, 3, 7]),
        (["2 kg", "500 g", "1 LB", "3 kilos", 7], [2, 0.5, 0.45359237, 3, None]),
        (["20 \u00b0C", "212\u00b0F"], [20, 100]),
        (["1 m\u00b2", "1 ha"], [1, 10000]),
        (["36 km/h", "10 m/s"], [36, 36]),
        (["15%", "3 percent"], [15, 3]),
        (["$5", "\u20ac4"], [5, None]),
        (["5 m", "2 m", "3 pcs", "1 km"], [5, 2, None, 1000]),
        (["3", "4", "heavy", None], [3, 4, None, None]),
        (["1 lb 2 oz", "8 oz"], [1.125, 0.5]),
        (["5'9\"", "5 ft 3 in", "6'"], [5.75, 5.25, 6]),
        (["1h 30m", "45 min"], [1.5, 0.75]),
        (["1 h", datetime.timedelta(minutes=90)], [1, 1.5]),
    ],
)
def test_amounts_are_read_as_their_column_shows(values, expected):
    assert amounts(*values) == [x and Fraction(str(x)) for x in expected]


def test_amounts_are_exact():
    assert amounts(2**70 + 1, str(2**70 + 2)) == [2**70 + 1, 2**70 + 2]
    assert amounts("1 ft", "12 in") == [1, 1]


@pytest.mark.parametrize(
    "values",
    [["4 Oak Road", "7 Elm Street"], ["12A", "14C"], ["SKU 1", "SKU 2"], ["1.2.3"], [True, False]],
)
def test_labels_with_digits_have_no_order(values):
    assert read_quantities("x", values) is None


@pytest.mark.parametrize(
    ("key", "unit"),
    [
        ("weight_kg", "kg"),
        ("Speed (km/h)", "km/h"),
        ("minutesLeft", "min"),
        ("battery %", "%"),
        ("min_stock", ""),
        ("price_per_kg", ""),
    ],
)
def test_a_key_may_name_its_unit(key, unit):
    assert read_quantities(key, [1, 2]).units == [unit]


def test_pint_knows_every_unit_in_the_table():
    assert all(units._line(unit, unit) == (1, 0) for unit in units._CONVERTIBLE)


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%Y/%m/%d", "%d %b %Y", "%A, %B %d, %Y"],
)
def test_dates_in_any_form(form):
    rng, first = random.Random(0), datetime.date(2020, 1, 25)
    days = [first, *(first + datetime.timedelta(rng.randrange(4000)) for _ in range(40))]
    assert amounts(*(day.strftime(form) for day in days)) == amounts(*days)


@pytest.mark.parametrize(
    "ascending",
    [
        ["2031-01-28T09:30:00+09:00", "2031-01-27 20:00 -0500", "2031-01-28T03:00:00Z"],
        ["2031-01-01 10:00 CET", "2031-01-01 09:30 UTC", "2031-01-01 08:00 EST"],
        ["11.2029", "12.2030", "06.2031"],
        ["2030-11-03", "2031-06-15T14:00:00Z", "July 2031", 2032],
        ["12:10 am", "9:30", datetime.time(11), "2:15 PM", "23:00:01"],
    ],
)
def test_moments_are_in_order(ascending):
    found = amounts(*ascending)
    assert found == sorted(set(found))


def test_a_column_that_settles_nothing_has_a_rival_reading():
    assert read_quantities("x", ["03/04/2031", "05/06/2031"]).rival
    assert read_quantities("x", ["1.200", "950"]).rival
    assert not read_quantities("x", ["03/04/2031", "25/06/2031"]).rival


def test_minutes_and_seconds_are_no_times_of_day():
    assert read_quantities("x", ["59:30", "23:10", "1:02:00"]) is None


def test_flags():
    assert read_flags("paid", ["TRUE", "no", "later"]) == {"true": True, "no": False}
    assert read_flags("is_paid", ["1", "0"]) == {"1": True, "0": False}
    assert read_flags("paid", ["Yes", "N", "Y"]) == {"yes": True, "n": False, "y": True}
    assert not read_flags("issues", ["1", "0"]) and not read_flags("side", ["N", "S"])


def test_any_text_is_read_or_left_alone():
    rng = random.Random(0)
    parts = [*"01.,-/:TZ+ek$()'\u00b2\u0663 ", "12", "31", "99", "2031", "0000", "kg", "pm", "May"]
    texts = ["".join(rng.choices(parts, k=rng.randint(1, 7))) for _ in range(6000)]
    columns = [read_quantities("x", texts[i : i + 2]) for i in range(len(texts))]
    columns += [read_quantities("x", [text]) for text in texts]
    read = [x.amounts(x.units[0]) for x in columns if x]
    assert len(read) > 500 and all(own[0] is not None for own in read)


def test_one_unit_and_iso_dates_load_no_library():
    code = (
        "import sys; from glt_tf.data.quantities import read_quantities as read;"
        "read('x', ['1 kg', '2 KG']).amounts('kg'); read('x', ['2031-06-01T09:00:00Z']);"
        "assert not {'pint', 'dateutil'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
