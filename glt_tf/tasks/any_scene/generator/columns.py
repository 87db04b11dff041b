"""Invents a key's values, from its entry in written/keys.toml."""

import dataclasses
import datetime
from collections.abc import Sequence
from typing import Any

from glt_tf.data.units import unit_in_key
from glt_tf.tasks.any_scene.generator import english
from glt_tf.tasks.any_scene.generator.english import Dice, Entry, listed, split, written

Fields = dict[str, tuple[str, ...]]
NONSENSE = 0.15  # the share of names, values, keys and relations that are made up
_NOT_WORDS = ("type", "spelt", "range", "unit", "values", "marks", "against", "ask", "cell")
_WHEN = ("date", "time", "year")


@dataclasses.dataclass(eq=False)
class Column:
    """A key. The dictionaries have only the objects that have it.

    Attributes:
        fields: Its words, by the name of their slot.
        marks: What wordings may ask of it, besides its type and its fields.
        stored: The values as the record has them. Empty for a built-in key.
        texts: The values as answers have them.
        said: The ways to say each text value, the plainest first.
        unused: Values that it might have had.
        against: The key that it is usually compared with.
        facts: All that guards may ask for, kept for going up and for going down.
    """

    key: str
    type: str
    entry: Entry
    fields: Fields
    marks: set[str]
    stored: dict[int, Any] = dataclasses.field(default_factory=dict)
    texts: dict[int, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    numbers: dict[int, float] = dataclasses.field(default_factory=dict)
    truths: dict[int, bool] = dataclasses.field(default_factory=dict)
    said: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    unused: list[str] = dataclasses.field(default_factory=list)
    unit: Entry = dataclasses.field(default_factory=dict)
    against: "Column | None" = None
    facts: dict[bool, frozenset[str]] = dataclasses.field(default_factory=dict)

    @property
    def kinds(self) -> list[str]:
        """Those of `wordings.KEY_KINDS` that it is."""
        if self.type in ("row", "side", "place"):
            return [self.type] + ["beside"] * ("More" in self.fields and self.type == "place")
        is_text, is_number = self.type == "text", self.type == "number"
        is_single = not self.marks & {"many", "blank"}
        holds = {
            "key": self.type != "flag",
            "text": is_text and "unsaid" not in self.marks,
            "category": is_text and is_single,
            "quality": "adj" in self.marks,
            "flag": bool(self.truths),
            "number": is_number,
            "total": is_number and "label" not in self.marks,
            "when": self.type in _WHEN,
            "bound": is_number or self.type in _WHEN,
            "rank": bool(self.numbers),
            "compare": bool(self.numbers),
            "same": self.type != "flag" and is_single,
            "pair": self.against is not None,
        }
        return [kind for kind, is_so in holds.items() if is_so]

    def having(self, value: str) -> frozenset[int]:
        return frozenset(index for index, texts in self.texts.items() if value in texts)


def fields_of(entry: Entry) -> Fields:
    """`back_do = "a|b"` fills the slot `$BackDo`."""
    names = [name for name in entry if name.removeprefix("back_") not in _NOT_WORDS]
    return {name.title().replace("_", ""): split(entry[name]) for name in names}


def built_in(name: str, key: str = "") -> Column:
    entry = written("keys")[name]
    return Column(key, entry["type"], entry, fields_of(entry), set(entry.get("marks", "").split()))


def plain_entry(dice: Dice, is_made_up: bool) -> Entry:
    """A key that has no words but its own."""
    kind = dice.pick(("counts", "measures", "texts", "flags"))
    word = english.made_up(dice) if is_made_up else dice.pick(listed(kind))
    if kind == "counts":
        word += "s" * is_made_up
        spelt = f"{word}|{word}|{word}|num {word}|total {word}"
        return {"spelt": spelt, "count": word, "range": [0, dice.pick((6, 20, 300)), 1]}
    if kind == "measures":
        return {"spelt": word, "range": dice.pick(([1, 99, 1], [0.1, 9, 0.1], [100, 9000, 10]))}
    if kind == "flags":
        return {"type": "flag", "spelt": f"{word}|is {word}", "yes": word, "marks": "adj"}
    values = dice.pick(("$new", "$codename", "$code", "$adjective"))
    return {"type": "text", "spelt": word, "values": values, "marks": dice.pick(("adj", ""))}


def invent_column(dice: Dice, entry: Entry, owners: Sequence[int], style: str) -> Column:
    words = dice.pick(split(entry["spelt"]))
    kind = entry.get("type", "number")
    marks = set(entry.get("marks", "").split())
    has_unit = bool("unit" in entry and unit_in_key(words))
    own = words.rpartition(" ")[0] or words if has_unit else words.replace(".", "")
    if "unit" in entry and not has_unit and dice.chance(0.25):
        suffix = dice.pick(split(written("units")[entry["unit"]][0]["suffix"]))
        words, has_unit = f"{words} ({suffix})" if style == "title" else f"{words} {suffix}", True
    elif kind == "flag" and "adj" in marks and " " not in words and dice.chance(0.25):
        words = f"is {words}"
    key = english.styled(words if style == "title" else words.replace(".", ""), style)
    column = Column(key, kind, entry, fields_of(entry), marks)
    nouns = column.fields.get("Noun", ())
    if "Count" in column.fields:
        nouns += (f"number of ^{column.fields['Count'][0]}",)
    is_noun = not own.endswith(("ed", " by", " in", " to", " at", " on", "s", "born", "due"))
    if kind != "flag" and (is_noun or not nouns):
        nouns += (own,) * max(1, len(nouns) // 2)
    column.fields |= {"Noun": nouns} if nouns else {}
    if (how := entry.get("how", "").partition("|")[0]) and how[:3] in entry.get("more", ""):
        column.fields["As"] = (how,)
    if verbs := tuple(x for x in column.fields.get("Do", ()) if " " not in x):
        column.fields["Verb"] = verbs
    column.fields |= {"Ask": tuple(entry["ask"])} if "ask" in entry else {}
    if kind == "text":
        _fill_texts(dice, column, owners, style)
    elif kind == "flag":
        forms = dice.pick([(False, True)] * 4 + [("no", "yes")])
        column.truths = {index: dice.chance(0.5) for index in owners}
        column.stored = {index: forms[truth] for index, truth in column.truths.items()}
        column.texts = {i: ("yes" if truth else "no",) for i, truth in column.truths.items()}
    elif owners:
        _fill_numbers(dice, column, owners, has_unit)
        if "cell" in entry and style == "title" and dice.chance(0.45):
            form = dice.pick(split(entry["cell"]))
            for index, x in column.stored.items():
                column.stored[index] = form.format(n=x, th=english.suffix(x), next=(x + 1) % 100)
        column.texts = {index: (str(value),) for index, value in column.stored.items()}
    return column


def labels(dice: Dice, patterns: str, count: int, nonsense: float) -> list[list[str]]:
    """Up to `count` different labels, each followed by its synonyms."""
    options = dice.some(split(patterns), count)
    options += [x for x in options if "$" in x or "#" in x] * (count + 6)
    found: dict[str, list[str]] = {}
    for option in options:
        said = english.filled(dice, option).split("/")
        if dice.chance(nonsense):
            word = english.made_up(dice)
            said = [word if said[0].islower() else word.title()]
        found.setdefault(said[0].lower(), said)
        if len(found) == count:
            break
    return list(found.values())


def _fill_texts(dice: Dice, column: Column, owners: Sequence[int], style: str) -> None:
    marks, patterns = column.marks, column.entry["values"]
    count = len(owners) if "unique" in marks else dice.randint(2, 4)
    found = labels(dice, patterns, count + 1, 0 if marks & {"scale", "fixed"} else NONSENSE)
    if len(found) > max(count, 2):
        column.unused = found.pop()[:1]
    is_joined = style == "snake" and dice.chance(0.5)
    for said in found:
        label = said[0].replace(" ", "_") if is_joined and said[0].islower() else said[0]
        column.said[label] = said
    values, nothing = list(column.said), dice.pick((None, None, "none"))
    if "Yes" in column.fields or "Has" in column.fields:
        marks.add("blank")
        column.truths = {index: dice.chance(0.65) for index in owners}
    for place, index in enumerate(owners):
        own = [values[place % len(values)] if "unique" in marks else dice.pick(values)]
        own = dice.some(values, dice.randint(1, 2)) if "many" in marks else own
        if not column.truths.get(index, True):
            column.stored[index] = nothing
            column.texts |= {index: (nothing,)} if nothing else {}
            continue
        column.stored[index], column.texts[index] = own if "many" in marks else own[0], tuple(own)
        if "scale" in marks:
            column.numbers[index] = split(patterns).index("/".join(column.said[own[0]]))


def _fill_numbers(dice: Dice, column: Column, owners: Sequence[int], has_unit: bool) -> None:
    entry = column.entry
    if column.type == "date":
        start = datetime.date(dice.randint(*entry.get("range", (2019, 2033))), 1, 1).toordinal()
        low, high, step = start, start + dice.pick((90, 360, 360, 1500)), 1
    else:
        low, high, step = entry.get("range", (480, 1200, 15))
    steps = round((high - low) / step)
    numbers = [round(low + step * int(dice.random() * (steps + 1)), 2) for _ in owners]
    if "serial" in column.marks:
        first = dice.pick(numbers) if column.type == "year" else 1
        numbers = list(range(first, first + len(owners)))
    elif "sorted" in column.marks:
        numbers.sort()
    elif len(numbers) > 3 and dice.chance(0.3):
        numbers[dice.randrange(len(numbers))] = dice.pick(numbers)
    if "Yes" in column.fields or "Has" in column.fields:
        numbers = [0 if dice.chance(0.25) else number for number in numbers]
        column.truths = {index: bool(x) for index, x in zip(owners, numbers, strict=True)}
    column.numbers = {i: int(x) if x == int(x) else x for i, x in zip(owners, numbers, strict=True)}
    form = ""
    if "unit" in entry:
        choices = written("units")[entry["unit"]]
        column.unit = choices[0] if has_unit else dice.pick(choices)
        form = dice.pick(split(column.unit["stored"])) if not has_unit and dice.chance(0.7) else ""
        column.marks |= {"measured", entry["unit"]} | ({"stated"} if form or has_unit else set())
    elif column.type in ("date", "time"):
        form = dice.pick(listed(f"stored_{column.type}s"))
    for index, number in column.numbers.items():
        if column.type in ("date", "time"):
            column.stored[index] = moment(column.type, number, form)
        else:
            digits = f"{number:.2f}" if "money" in column.marks and step < 1 else f"{number:,}"
            column.stored[index] = form.format(digits) if form else number


def moment(kind: str, number: float, form: str) -> str:
    """A day by its ordinal, or a time by its minutes, in a form of words.toml."""
    if kind == "time":
        hour, minute = divmod(int(number), 60)
        return form.format(H=hour, h=(hour - 1) % 12 + 1, M=minute, p="pm" if hour > 11 else "am")
    day = datetime.date.fromordinal(int(number))
    month, ending = listed("months")[day.month - 1], english.suffix(day.day)
    return form.format(y=day.year, m=day.month, d=day.day, B=month, b=month[:3], th=ending)
