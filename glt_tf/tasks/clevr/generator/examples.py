"""Generated questions as training examples, without a detour through text."""

from collections.abc import Sequence

import numpy as np

from glt_tf.data.batch import Examples, pad_to
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.generator.questions import Sample
from glt_tf.tasks.clevr.generator.scenes import SceneBatch
from glt_tf.tasks.clevr.generator.wording import Wording, close_gaps

QUESTIONS_PER_SCENE = 20


def spoken_words(wording: Wording) -> list[str]:
    return [word for word in wording.words if word.isalpha()]


def as_examples(
    samples: Sequence[Sample], scenes: SceneBatch, wording: Wording, vocabulary: Vocabulary
) -> Examples:
    """Gives the tokens that `vocabulary.encode` would give for each question's text."""
    widest = max(sample.words.shape[1] for sample in samples)
    words = np.concatenate([pad_to(s.words, len(s.words), widest) for s in samples])
    id_of_word = [vocabulary.ids[word] if word.isalpha() else 0 for word in wording.words]
    ids = np.array(id_of_word, np.int16)[words]
    sentence = np.cumsum(np.array([w == ";" for w in wording.words])[words], axis=1, dtype=np.int8)
    parts = [close_gaps(ids * (sentence == index)) for index in range(sentence.max() + 1)]
    longest = max(part.shape[1] for part in parts)
    answer_ids = np.array([vocabulary.answers.index(answer) for answer in world.ANSWERS])
    matrix = scenes.matrix()
    return Examples(
        tokens=np.stack([pad_to(part, len(part), longest) for part in parts], axis=1),
        scenes=np.concatenate([sample.choices.scene for sample in samples]),
        answers=answer_ids[np.concatenate([sample.answers for sample in samples])],
        read_scenes=lambda rows: (matrix[rows], scenes.counts[rows]),
    )
