"""Units as people spell them. Pint converts them, and is loaded only when two differ."""

import functools
import re
import unicodedata
from fractions import Fraction
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pint

Number = int | Fraction

DURATION = "a duration"  # in seconds, of a value that is written without a unit
# Pint's name for each unit, and its other spellings. Pint alone would read "pcs" as parsecs and
# "kilos" as kiloseconds. A spelling that stands twice is the earlier unit unless a column decides.
_PHYSICAL = """
    kg: kilo, kilogram, kilogramme; g: gram, gramme, gr; mg: milligram; ug: \u03bcg, mcg, microgram;
    tonne: t, metric ton; lb: pound; oz: ounce; stone: ;
    km: kilometer; m: meter; cm: centimeter; mm: millimeter; um: \u03bcm, micron; nm: nanometer;
    mile: mi; yard: yd; ft: foot, feet; inch: in, inches; nmi: nautical mile;
    m**2: m2, sqm, sq m, square meter; km**2: km2, sq km, square kilometer; cm**2: cm2;
    ft**2: ft2, sqft, sq ft, square foot, square feet; ha: hectare; acre: ;
    L: liter; ml: milliliter, cc; cl: centiliter; dl: deciliter; m**3: m3, cubic meter;
    gallon: gal; floz: fl oz, fluid ounce, oz, ounce;
    s: sec, second; ms: millisecond; min: minute, m; h: hr, hour; day: d; week: wk; month: mo;
    year: yr, y; km/h: kph, kmh, kmph, kilometer hour, km hour; mph: mile hour; m/s: meter second;
    knot: kn, kt; degC: c, celsius, degree c, degree celsius, deg c, degree, deg;
    degF: f, fahrenheit, degree f, degree fahrenheit, deg f, degree, deg; kelvin: k;
    W: watt; kW: kilowatt; MW: megawatt; mW: milliwatt; GW: gigawatt; hp: horsepower;
    Wh: watt hour; kWh: kilowatt hour; MWh: ; J: joule; kJ: kilojoule; kcal: cal, calorie;
    V: volt; kV: ; mV: millivolt; ampere: amp, a; mA: milliamp; Ah: ; mAh: ;
    Hz: hertz; kHz: ; MHz: ; GHz: ; Pa: ; hPa: ; kPa: ; bar: ; mbar: ; psi: ;
    byte: b; kB: kilobyte; MB: megabyte; GB: gigabyte; TB: terabyte; KiB: ; MiB: ; GiB: ; TiB: ;
    kbit/s: kbps; Mbit/s: mbps; Gbit/s: gbps
"""
_MONEY = """
    $: usd, us$, dollar, us dollar, buck; \u20ac: eur, euro; \u00a3: gbp, pound, pound sterling;
    \u00a5: jpy, yen; \u20b9: inr, rupee; CHF: franc; CAD: c$, ca$, $, dollar;
    AUD: a$, au$, $, dollar; NZD: nz$, $, dollar; CNY: rmb, yuan; BRL: r$; SEK: ; NOK: ; DKK: ;
    PLN: ; MXN: ; ZAR: ; KRW: \u20a9
"""
# These convert to nothing. A ton is any of three, and a degree may be an angle.
_OTHER = "%: percent, pct, per cent; degree: deg; ton: ; cent: ; pence: ; dB: decibel"


@functools.lru_cache(1 << 10)
def spelling(text: str) -> str:
    """In lower case and the singular, with spaces for "/" and "per"."""
    text = re.sub(r"\bmW\b", "milliwatt", unicodedata.normalize("NFKC", text))
    text = re.sub(r"\u00b0(?! ?[cf]\b)", "degree", text.lower()).replace("metre", "meter")
    words = re.findall(r"[^\s/\u00b0.*()]+", text.replace("litre", "liter").replace("**", ""))
    return " ".join(w.removesuffix("s") if len(w) > 2 else w for w in words if w != "per")


def _rows(table: str) -> dict[str, list[str]]:
    rows = (row.split(":") for row in table.split(";"))
    return {name.strip(): [name.lower(), *others.split(",")] for name, others in rows}


CURRENCIES = frozenset(_rows(_MONEY))
_CONVERTIBLE = frozenset(_rows(_PHYSICAL)) | {DURATION}
_MEANINGS: dict[str, list[str]] = {"degree": ["degree"], "deg": ["degree"]}
for _name, _spellings in (_rows(_PHYSICAL) | _rows(_MONEY) | _rows(_OTHER)).items():
    for _text in filter(None, map(spelling, _spellings)):
        _MEANINGS.setdefault(_text, []).append(_name)


def is_unit(text: str) -> bool:
    return spelling(text) in _MEANINGS


def meanings(text: str) -> list[str]:
    """The likeliest first. Any other word, such as "stars", is a unit of its own."""
    own = spelling(text)
    first, _, rate = own.partition(" ")
    money = [f"{x} {rate}" for x in _MEANINGS.get(first, ()) if x in CURRENCIES]  # "euros per day"
    return _MEANINGS.get(own) or money or [own]


@functools.lru_cache(1 << 10)
def unit_in_key(key: str) -> str:
    """The unit that a name such as "weight_kg", "Speed (km/h)" or "minutesLeft" gives, or ""."""
    words = re.findall(r"[^\W_]+|[%$\u00a3\u20ac]", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", key))
    words = words[: words.index("per")] if "per" in words else words
    leading = [word for word in words[:1] if len(word) > 3 and word.endswith("s")]
    found = [" ".join(words[1:][-2:]), *words[1:][-1:], *leading]
    return next((meanings(text)[0] for text in found if is_unit(text)), "")


def with_unit(number: object, unit: str) -> str:
    """As people write it, such as "$4" or "500 g"."""
    return f"{unit}{number}" if len(unit) == 1 and unit in CURRENCIES else f"{number} {unit}"


def convert(amount: Number, unit: str, target: str) -> Number | None:
    """Exactly, or None if the two do not measure the same thing."""
    if unit == target:
        return amount
    line = _line(unit, target) if unit in _CONVERTIBLE and target in _CONVERTIBLE else None
    return line and amount * line[0] + line[1]


@functools.cache  # The pairs of units above are few.
def _line(unit: str, target: str) -> tuple[Fraction, Fraction] | None:
    """The factor and the offset."""
    registry, names = _registry(), ["s" if x == DURATION else x for x in (unit, target)]
    if registry.get_dimensionality(names[0]) != registry.get_dimensionality(names[1]):
        return None
    zero, one = (Fraction(registry.convert(Fraction(x), names[0], names[1])) for x in (0, 1))
    return one - zero, zero


@functools.cache
def _registry() -> "pint.UnitRegistry":
    import pint

    return pint.UnitRegistry(non_int_type=Fraction)
