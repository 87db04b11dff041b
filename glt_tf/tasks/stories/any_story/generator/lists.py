"""The generator's long lists of words, drawn from a model's vocabulary and the written stories."""

import random

from glt_tf.tasks.stories.any_story.generator.retelling import written_nouns
from glt_tf.tasks.stories.any_story.generator.wording import ANY, WORDS
from glt_tf.tasks.stories.any_story.vocabulary import ENDING_SIZES, OpenVocabulary, entries

_COMMON = 9000  # of the words
_SYLLABLES = [
    a + b + c for a in "bdfgklmnprstvz" for b in "aeiou" for c in ("", "l", "k", "x", "m")
]


def first_names(vocabulary: OpenVocabulary) -> dict[str, str]:
    """Each one's list, "man" or "woman"."""
    lists = {"man": vocabulary.male, "woman": vocabulary.female}
    named = {x.title(): name for name, own in lists.items() for (x,) in entries(own) if x[0] != "-"}
    closed = {form.title() for form, tag, _ in entries(vocabulary.forms) if tag in "dhotfpxcj&sl"}
    return {name: own for name, own in named.items() if name not in closed and len(name) > 2}


def word_lists(vocabulary: OpenVocabulary) -> dict[str, list[str]]:
    """For `Wording`."""
    common, rng = set(vocabulary.words[:_COMMON]), random.Random(0)
    forms = [(form, tag) for form, tag, _ in entries(vocabulary.forms) if form in common]
    lists = {name: [form for form, tag in forms if tag in tags] for name, tags in ANY.items()}
    lists |= written_nouns()
    lists["any_verb"] += [form for form, tag in forms if tag == "B"] * 3 + WORDS["act_on"] * 8
    lists["any_noun"] += lists["thing"]
    lists["spot"] = lists["spot"] + WORDS["spot"] * 4
    # A verb that moves a thing cannot stand for one that changes nothing.
    moving = {
        verb for name in ("take", "drop", "place_it", "give", "carry") for verb in WORDS[name]
    }
    lists["any_verb"] = [verb for verb in lists["any_verb"] if verb not in moving]
    names = first_names(vocabulary)
    for gender in ("man", "woman"):
        own = [name for name in names if names[name] == gender]
        words = [name for name in own if name.lower() in vocabulary.ids]  # as "Rose" and "Mark"
        lists[gender] = [*filter(str.isascii, own), *own[::8], *words * 3, *WORDS[gender] * 40]
    gendered = {x for own in (vocabulary.male, vocabulary.female) for (x,) in entries(own)}
    invented = ("".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3))) for _ in range(2000))
    lists["invented"] = [
        word
        for word in invented
        if word not in vocabulary.ids
        and gendered.isdisjoint([word, *(f"-{word[-n:]}" for n in ENDING_SIZES)])
    ]
    lists["anyone"] = [word.title() for word in lists["invented"]]
    lists["surname"] = lists["anyone"] + [x.title() for x in lists["role"] + lists["man"][::20]]
    lists["foreign"] = [chr(0x4E00 + index) * 2 for index in range(200)]  # It has no capitals.
    return lists
