"""From stories and questions to the open CAN's inputs, in TensorFlow's core ops."""

from typing import NamedTuple

import tensorflow as tf

from glt_tf.data.tokenizer import MAX_WORDS
from glt_tf.tasks.stories.any_story.vocabulary import OpenVocabulary
from glt_tf.tasks.stories.open_can import tagger
from glt_tf.tasks.stories.open_can.mentions import MAX_MENTIONS, QUERY_MENTIONS, QUERY_SENTENCES


class Read(NamedTuple):
    """The first three are the model's inputs. See `mentions`."""

    tokens: tf.Tensor  # [batch, sentences, words]
    mentions: tf.Tensor  # [batch, mentions, columns]
    num_mentions: tf.Tensor  # in each story. [batch]
    texts: tf.Tensor  # of the story's mentions, as typed. [batch, mentions]
    singulars: tf.Tensor  # likewise, in lower case and the singular
    skipped: tf.Tensor  # how many of a story's first sentences are not read. [batch]
    is_long: tf.Tensor  # whether a sentence is over `MAX_WORDS`, and so is cut. [batch]
    words: tuple[tf.Tensor, tf.Tensor]  # each token's index in `tokens`, and its text


class Reader(tf.Module):
    """It reads the last `max_sentences` of a story, or fewer if they name too much."""

    def __init__(self, vocabulary: OpenVocabulary, max_sentences: int) -> None:
        super().__init__()
        self._tagger, self._max_sentences = tagger.Tagger(vocabulary), max_sentences

    def __call__(self, sentences: tf.Tensor, sizes: tf.Tensor) -> Read:
        """Each row's question, reply and story follow one another. `sizes` counts them. [batch]"""
        batch, row_of = tf.size(sizes), tf.repeat(tf.range(tf.size(sizes)), sizes)
        number = _place_within(row_of)
        distinct, which = tf.unique(tf.where(number == 1, "+", "-") + sentences)
        is_reply = tf.strings.substr(distinct, 0, 1) == "+"
        found = self._tagger(tf.strings.substr(distinct, 1, -1), is_reply)
        lengths = tf.math.bincount(found.sentence, minlength=tf.size(distinct))
        starts = tf.gather(tf.cumsum(lengths, exclusive=True), which)
        lengths = tf.gather(lengths, which)
        is_long = tf.math.unsorted_segment_max(lengths, row_of, batch) > MAX_WORDS
        lengths = tf.minimum(lengths, MAX_WORDS)
        sentence = tf.repeat(tf.range(tf.size(sentences)), lengths)
        word = _place_within(sentence)
        source = tf.gather(starts, sentence) + word  # each token's index in `found`
        row, in_query = tf.gather(row_of, sentence), tf.gather(number, sentence) < QUERY_SENTENCES

        vocabulary, keys = tf.unique(tf.reshape(found.keys, [-1]))
        keys = tf.gather(tf.reshape(keys, [-1, 4]), source)
        role = tf.gather(found.role, source)
        is_pronoun = role == tagger.PRONOUN
        # A word is one entity throughout its row, and each pronoun is its own.
        by_word = tf.cast(row, tf.int64) * tf.size(vocabulary, tf.int64)
        by_word += tf.cast(keys[:, 0], tf.int64)
        by_place = -1 - tf.range(tf.size(row, tf.int64))
        entities, entity = tf.unique(tf.where(is_pronoun, by_place, by_word))

        def least(values: tf.Tensor) -> tf.Tensor:
            """Over each token's entity."""
            by_entity = tf.math.unsorted_segment_min(values, entity, tf.size(entities))
            return tf.gather(by_entity, entity)

        is_asked = least(tf.cast(~in_query, tf.int32)) == 0
        is_mention = (role >= tagger.WORD) | ((role == tagger.ECHO) & is_asked)
        is_mention |= in_query & (role == tagger.SOFT)

        counts = _count(is_mention, sentence, tf.size(sentences))
        to_end = tf.cumsum(counts, reverse=True)
        to_end -= tf.gather(tf.math.segment_min(to_end - counts, row_of), row_of)
        is_early = tf.gather(sizes, row_of) - number > self._max_sentences
        is_skipped = ((to_end > MAX_MENTIONS) | is_early) & (number >= QUERY_SENTENCES)
        skipped = _count(is_skipped, row_of, batch)
        is_read = ~tf.gather(is_skipped, sentence)
        line = tf.gather(number, sentence) - tf.where(in_query, 0, tf.gather(skipped, row))

        in_story, asked = is_mention & is_read & ~in_query, is_mention & in_query
        slot = _count_before(in_story, row)
        asked &= _count_before(asked, row) < QUERY_MENTIONS
        # In the question, "bill" is what the story's first "Bill" is.
        index, none = tf.range(tf.size(row)), tf.size(row)
        named = least(tf.where(in_story & (role == tagger.NAMED), index, none))
        tokens = tf.gather(found.token, source)
        tokens = tf.gather(tokens, tf.where(asked & (named < none), named, index))

        places = tf.stack([row, line, word], axis=1)
        first_slot = least(tf.where(in_story, slot, MAX_MENTIONS))
        table = tf.stack([line, word, first_slot, tf.cast(is_pronoun, tf.int32)], axis=1)
        table = tf.concat([table, keys + 1], axis=1)
        num_mentions = _count(in_story, row, batch)
        slots = tf.maximum(tf.reduce_max(num_mentions), 1)
        place = tf.where(in_story, QUERY_MENTIONS + slot, _count_before(asked, row))
        rows, by_slot = tf.stack([row, place], axis=1), tf.stack([row, slot], axis=1)
        texts = tf.gather(found.text, source)
        extent = [tf.maximum(tf.reduce_max(x), 1) for x in (sizes - skipped, lengths)]
        table_shape = [batch, QUERY_MENTIONS + slots, table.shape[1]]
        return Read(
            _scattered(tokens, places, is_read, [batch, *extent]),
            _scattered(table, rows, in_story | asked, table_shape),
            num_mentions,
            _scattered(texts, by_slot, in_story, [batch, slots]),
            _scattered(tf.gather(vocabulary, keys[:, 0]), by_slot, in_story, [batch, slots]),
            skipped,
            is_long,
            (tf.boolean_mask(places, is_read), tf.boolean_mask(texts, is_read)),
        )


def _count(chosen: tf.Tensor, groups: tf.Tensor, num_groups: tf.Tensor) -> tf.Tensor:
    return tf.math.unsorted_segment_sum(tf.cast(chosen, tf.int32), groups, num_groups)


def _place_within(groups: tf.Tensor) -> tf.Tensor:
    return _count_before(tf.ones_like(groups, tf.bool), groups)


def _count_before(chosen: tf.Tensor, groups: tf.Tensor) -> tf.Tensor:
    """How many entries before each are `chosen`, within its run of sorted `groups`."""
    before = tf.cumsum(tf.cast(chosen, tf.int32), exclusive=True)
    return before - tf.gather(tf.math.segment_min(before, groups), groups)


def _scattered(values: tf.Tensor, places: tf.Tensor, chosen: tf.Tensor, shape: list) -> tf.Tensor:
    return tf.scatter_nd(tf.boolean_mask(places, chosen), tf.boolean_mask(values, chosen), shape)
