"""From sentences to tokens, in TensorFlow's core ops, so that training and an export agree."""

from collections.abc import Iterable
from typing import NamedTuple

import tensorflow as tf

from glt_tf.data.tokenizer import UNKNOWN
from glt_tf.exporting.text import lookup_table
from glt_tf.tasks.stories.any_story import words
from glt_tf.tasks.stories.any_story.vocabulary import ENDING_SIZES, OpenVocabulary, entries
from glt_tf.tasks.stories.open_can import mentions, phrases
from glt_tf.tasks.stories.open_can.mentions import FEMALE, FURNITURE, MALE, NAME, PLURAL, THING

# What a token may be. `ECHO` is a mention only if the question has the word too.
PLAIN, SOFT, ECHO, WORD, PRONOUN, NAMED = range(6)
_ROLES = {"s": SOFT, "o": PRONOUN, "E": PRONOUN, "a": WORD, "b": WORD}
_ROLES |= dict.fromkeys("BZvgzw", ECHO)


class Tagged(NamedTuple):
    """An entry for each token of all the sentences. A name of several words is one token."""

    sentence: tf.Tensor
    token: tf.Tensor
    role: tf.Tensor
    text: tf.Tensor  # as typed
    keys: tf.Tensor  # in lower case and the singular: whole, first word, last word, and the tail


class Tagger(tf.Module):
    def __init__(self, vocabulary: OpenVocabulary) -> None:
        super().__init__()
        forms = list(entries(vocabulary.forms))
        self._tags = lookup_table({form: tag for form, tag, _ in forms}, "")
        self._lemmas = lookup_table({form: lemma for form, _, lemma in forms if lemma}, "")
        self._ids = lookup_table(vocabulary.ids, vocabulary.ids[UNKNOWN])
        self._singulars = lookup_table(dict(entries(vocabulary.plurals)) | {"me": "i"}, "")
        male, female = ([x for (x,) in entries(y)] for y in (vocabulary.male, vocabulary.female))
        self._first_names = self._by_gender(male, female)
        self._person_nouns = self._by_gender(words.MALE.split(), words.FEMALE.split())
        self._furniture = lookup_table(dict.fromkeys(words.FURNITURE.split(), FURNITURE), 0)
        self._tag_ids = lookup_table({tag: i for i, tag in enumerate(phrases.TAG_ORDER)}, 0)
        self._roles = lookup_table(_ROLES, PLAIN)

    def _by_gender(self, male: Iterable[str], female: Iterable[str]) -> tf.lookup.StaticHashTable:
        return lookup_table(dict.fromkeys(male, MALE) | dict.fromkeys(female, FEMALE), 0)

    def __call__(self, sentences: tf.Tensor, is_reply: tf.Tensor) -> Tagged:
        split = tf.raw_ops.StringSplitV2(input=_rewritten(sentences, phrases.WORDS), sep="")
        sentence, place = tf.unstack(tf.cast(split.indices, tf.int32), 2, axis=1)
        distinct, which = tf.unique(split.values)  # Most of the work is done once for each word.
        typed = tf.strings.regex_replace(distinct, phrases.TITLE_STOP, ".")
        lower = tf.strings.lower(tf.strings.regex_replace(typed, r"\.", ""), "utf-8")
        lower = tf.strings.regex_replace(lower, r"\x{2019}", "'")
        tags, at_start, one = self._look_up(typed, lower)
        typed, lower, tags, at_start, one = (
            tf.gather(x, which) for x in (typed, lower, tags, at_start, one)
        )
        # "Will went" begins with a name, and "Will Mary go" does not.
        following = tf.concat([tags[1:], [""]], axis=0)[: tf.size(tags)]
        is_subject = tf.strings.regex_full_match(following, "[vwxzZL&b,Prj]")
        is_subject |= tf.gather(is_reply, sentence)
        is_name = is_subject & (self._first_names.lookup(lower) > 0) & (typed != lower)
        is_name &= ~tf.strings.regex_full_match(at_start, "[cdpt]")
        tags = tf.where(place > 0, tags, tf.where(is_name, "M", at_start))

        line = tf.strings.unsorted_segment_join(tags, sentence, tf.size(sentences))
        line = tf.where(is_reply, _rewritten(line, phrases.REPLY_TAGS), line)
        line = tf.strings.regex_replace(_rewritten(line, phrases.TAGS), phrases.NAME, r"<\0>")
        marks = tf.strings.bytes_split(line).values
        opens, closes = marks == "<", marks == ">"
        depth = tf.cumsum(tf.cast(opens, tf.int32) - tf.cast(closes, tf.int32))
        tags, in_name, begins = (
            tf.boolean_mask(x, ~opens & ~closes) for x in (marks, depth > 0, tf.roll(opens, 1, 0))
        )
        token_of = tf.cumsum(tf.cast(begins | ~in_name, tf.int32)) - 1
        is_last = token_of != tf.concat([token_of[1:], [-1]], axis=0)[: tf.size(token_of)]
        first, last = tf.where(begins | ~in_name)[:, 0], tf.where(is_last)[:, 0]

        def joined(values: tf.Tensor) -> tf.Tensor:
            return tf.strings.unsorted_segment_join(values, token_of, tf.size(first), " ")

        tag, is_named = tf.gather(tags, last), tf.gather(in_name, last)
        lemma = self._lemmas.lookup(tf.gather(lower, last))
        lemma = tf.where(lemma == "", tf.gather(lower, last), lemma)
        whole = joined(tf.where(is_last, one, lower))
        whole = tf.where(tf.strings.regex_full_match(tag, "[vgZE]") & ~is_named, lemma, whole)
        is_bare = (tf.gather(tf.roll(tags, 1, 0), first) != "d") | (tag == "M")
        kind = self._kind(tf.gather(lower, first), whole, tag, is_bare)
        keys = _keys(whole)
        noun = tf.where(kind <= NAME, UNKNOWN, keys[:, 2])  # "Rose" is no flower.
        token = self._ids.lookup(tf.where(is_named, noun, lemma)) * mentions.TAGS
        token += tf.where(is_named, kind, self._tag_ids.lookup(tag))
        role = tf.where(is_named, NAMED, self._roles.lookup(tag))
        text = tf.strings.regex_replace(joined(typed), " '", "'")
        return Tagged(tf.gather(sentence, first), token, role, text, keys)

    def _look_up(self, typed: tf.Tensor, lower: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """Each word's tag, its tag at the start of a sentence, and its singular."""
        listed, is_first_name = self._tags.lookup(lower), self._first_names.lookup(lower) > 0
        guessed = tf.where(tf.strings.regex_full_match(lower, "[a-z]{4,}ed"), "v", "n")
        guessed = tf.where(tf.strings.regex_full_match(lower, r"\pN.*"), "D", guessed)
        plain = tf.where(listed == "", guessed, listed)
        is_capital = ~tf.strings.regex_full_match(typed, r"[\p{Ll}\pN',].*") | (lower == "me")
        is_closed = tf.strings.regex_full_match(listed, "[dhotfpxqK&jcL]") & ~is_first_name
        tags = tf.where(is_capital & ~is_closed, "M", plain)
        is_name = (listed == "") | (is_first_name & tf.strings.regex_full_match(listed, "[Nl]"))
        is_caseless = tf.strings.regex_full_match(typed, r"\p{Lo}.*")
        one = self._singulars.lookup(lower)
        regular = tf.strings.regex_replace(_rewritten(lower, words.SINGULARS), r"\x00", "")
        one = tf.where(is_first_name, lower, tf.where(one == "", regular, one))
        at_start = tf.where(is_capital & is_name, "M", plain)
        return tf.where(is_caseless, "U", tags), at_start, one

    def _kind(
        self, first: tf.Tensor, whole: tf.Tensor, tag: tf.Tensor, is_bare: tf.Tensor
    ) -> tf.Tensor:
        """One of `KINDS`. `tag` is its last word's."""
        is_owned = tf.strings.regex_full_match(whole, ".* 's? .*")
        may_be_person = tf.cast(is_bare & ~is_owned, tf.int32)
        kind = tf.where(tag == "N", PLURAL, THING)
        kind = tf.where(tag == "M", NAME, kind)
        is_capital = tf.cast(tag == "M", tf.int32)
        first = tf.strings.regex_replace(first, ".*-", "")
        last = tf.strings.regex_replace(whole, ".* ", "")
        endings = (tf.strings.regex_replace(first, f"^.+(.{{{n}}})$", r"-\1") for n in ENDING_SIZES)
        for known in (  # Each overrules those before it.
            *(self._first_names.lookup(x) * may_be_person * is_capital for x in endings),
            self._first_names.lookup(first) * may_be_person,
            self._furniture.lookup(last) * (1 - is_capital),
            self._person_nouns.lookup(last),
            self._person_nouns.lookup(first) * is_capital,  # a title
        ):
            kind = tf.where(known > 0, known, kind)
        return kind


def _keys(whole: tf.Tensor) -> tf.Tensor:
    """The parts by which a longer name is called again. The owner of a thing is not one."""
    own = tf.strings.regex_replace(whole, ".* 's? ", "")
    head = tf.strings.regex_replace(own, " of .*", "")
    first = tf.strings.regex_replace(head, " .*", "")
    last = tf.strings.regex_replace(head, ".* ", "")
    tail = tf.where(own != whole, own, tf.strings.regex_replace(own, "^[^ ]+ (of )?", ""))
    return tf.stack([whole, first, last, tail], axis=1)


def _rewritten(text: tf.Tensor, rules: Iterable[tuple[str, str]]) -> tf.Tensor:
    for pattern, replacement in rules:
        text = tf.strings.regex_replace(text, pattern, replacement)
    return text
