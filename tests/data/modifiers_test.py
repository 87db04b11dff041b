import numpy as np

from glt_tf.data.modifiers import find_last_words, find_modifiers
from glt_tf.models.saved import ModelSpec, find_model
from glt_tf.tasks.clevr.generated_data import generated_data
from glt_tf.tasks.clevr.phrases import ADJECTIVES, NOUNS, PLURALS


def test_adjectives_are_found_and_nouns_and_relations_are_not():
    data = generated_data(ModelSpec.read(find_model("clevr")).vocabulary, 10_000, 0)
    known = set(data.vocabulary.words)
    found = {data.vocabulary.words[token] for token in find_modifiers(data.validation.tokens)}
    assert found >= known & ADJECTIVES.keys() and len(found) < len(known) / 2
    assert not found & {*NOUNS, *PLURALS, "left", "behind", "same", "or"}


def test_each_sentence_gives_its_last_word_and_padding_gives_none():
    tokens = np.array([[[2, 3, 4], [5, 6, 0]], [[7, 0, 0], [0, 0, 0]]])
    assert find_last_words(tokens) == {4, 6, 7}


def test_an_adjective_that_ends_a_few_everyday_questions_is_no_last_word():
    data = generated_data(ModelSpec.read(find_model("clevr")).vocabulary, 3000, 0, everyday=True)
    words, sentences = data.vocabulary.words, data.validation.tokens[:, 0]
    assert any(words[row[row != 0][-1]] == "red" for row in sentences)
    found = {words[token] for token in find_last_words(data.validation.tokens)}
    assert {"thing", "objects", "cube"} <= found and not found & {"red", "large", "left", "same"}
