"""What `any_story` knows of English. It is stored with the model, and holds no story's names."""

import collections
import dataclasses
import importlib
import pkgutil
from collections.abc import Iterable, Iterator, Sequence

from glt_tf.core.errors import InputError
from glt_tf.data.spelling import english_words
from glt_tf.data.tokenizer import ENDINGS, PADDING, UNKNOWN, Vocabulary
from glt_tf.tasks.stories.any_story import words as listed

NOT_TOLD, SINGULAR = "<not told>", "<singular>"  # outputs: no answer, and a copy in the singular
UNKNOWN_ANSWER = "unknown"  # how `NOT_TOLD` is written
_WORDS = 20000  # that have a vector
_LEAST_USES = 60  # in the spelling list's corpus. A rarer word is taken for a name.
_PER_LINE = 40
ENDING_SIZES = (3, 4)  # letters


@dataclasses.dataclass(frozen=True)
class OpenVocabulary(Vocabulary):
    """Each of the further fields holds lines of entries, separated by spaces.

    Attributes:
        forms: FORM:TAG:LEMMA for each word that is more than a noun. LEMMA is empty if the same.
        plurals: PLURAL:SINGULAR, where the regular endings would be wrong.
        male, female: First names, and the endings that nearly always show a gender, as "-esh".
    """

    forms: tuple[str, ...] = ()
    plurals: tuple[str, ...] = ()
    male: tuple[str, ...] = ()
    female: tuple[str, ...] = ()


def entries(lines: Sequence[str]) -> Iterator[list[str]]:
    return (entry.split(":") for line in lines for entry in line.split())


def english(taught: Iterable[str]) -> OpenVocabulary:
    """From the dictionaries of lemminflect and pyspellchecker, and Faker's first names.

    The `taught` words get low ids, for which the model learns vectors of its own.
    """
    import lemminflect

    male, female = _first_names()
    people = {*male, *female}
    uses: dict[str, int] = english_words()  # type: ignore[assignment]
    forms = {word: (tag, word) for tag, text in listed.CLOSED.items() for word in text.split()}
    first = [PADDING, UNKNOWN, *forms, *taught]
    plurals, counts = {}, collections.Counter[str]()
    for word in sorted(x for x, n in uses.items() if n >= _LEAST_USES and x.isalpha()):
        lemmas = lemminflect.getAllLemmas(word)
        noun = lemmas.get("NOUN", (word,))[0]
        if "NOUN" in lemmas and noun != listed.singular(word):
            plurals[word] = noun
        if word not in forms and (found := _classed(word, lemmas)):
            forms[word] = found
            counts[found[1]] += 0 if found[0] == "N" else uses[word]
        if "NOUN" in lemmas or not (lemmas or word in people):
            counts[noun] += uses[word]
    known = tuple(dict.fromkeys([*first, *(word for word, _ in counts.most_common())]))[:_WORDS]
    return OpenVocabulary(
        known,
        (*ENDINGS, NOT_TOLD, SINGULAR),
        (),
        _lines(f"{x}:{tag}:{'' if lemma == x else lemma}" for x, (tag, lemma) in forms.items()),
        _lines(f"{plural}:{one}" for plural, one in plurals.items()),
        _lines(male),
        _lines(female),
    )


def _classed(word: str, lemmas: dict[str, tuple[str, ...]]) -> tuple[str, str] | None:
    """Its tag and its lemma, unless it is only a noun in the singular."""
    is_noun = "NOUN" in lemmas
    if word in listed.ADJECTIVES.split():
        return "a", word
    if "VERB" in lemmas and word not in listed.NOUNS.split():
        verb = lemmas["VERB"][0]
        may_be_thing = (is_noun or "ADJ" in lemmas) and verb not in listed.VERBS.split()
        if word == verb:
            return "b" if may_be_thing else "B", verb
        if word.endswith("ing"):
            return "g", verb
        if word.endswith("s"):
            return "z" if may_be_thing else "Z", verb
        return "w" if is_noun and not word.endswith("ed") else "v", verb
    if is_noun:
        return ("N", word) if lemmas["NOUN"][0] != word else None
    if "ADV" in lemmas and (word.endswith("ly") or "ADJ" not in lemmas):
        return "r", word
    return ("a", word) if "ADJ" in lemmas else None


def _first_names() -> tuple[list[str], list[str]]:
    """Those that at least three in four of Faker's lists agree on. English lists count for more."""
    try:
        from faker.providers import person
    except ImportError:
        raise InputError('the task any_story needs Faker: pip install ".[vectors]"') from None
    votes = collections.Counter[str](), collections.Counter[str]()
    for module in pkgutil.iter_modules(person.__path__):
        lists = importlib.import_module(f"{person.__name__}.{module.name}").Provider
        for counter, field in zip(votes, ("first_names_male", "first_names_female"), strict=True):
            own = {name.lower() for name in getattr(lists, field, ()) if name.isalpha()}
            counter.update(dict.fromkeys(own, 9 if module.name in ("en_US", "en_GB") else 1))
    male, female = (
        sorted(name for name, count in pro.items() if count >= 3 * contra[name])
        for pro, contra in (votes, votes[::-1])
    )
    endings = _endings(male), _endings(female)
    for names, pro, contra in ((male, endings[0], endings[1]), (female, endings[1], endings[0])):
        names += sorted(x for x, count in pro.items() if count >= 5 + 20 * contra[x])
    return male, female


def _endings(names: Iterable[str]) -> collections.Counter[str]:
    return collections.Counter(f"-{x[-n:]}" for x in names for n in ENDING_SIZES if len(x) > n)


def _lines(items: Iterable[str]) -> tuple[str, ...]:
    every = list(items)
    return tuple(" ".join(every[i : i + _PER_LINE]) for i in range(0, len(every), _PER_LINE))
