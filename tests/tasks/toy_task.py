"""A task from outside the package: which word comes first? It asks what "it" is."""

import dataclasses

import numpy as np

import glt_tf
from glt_tf.core.answer import Answer
from glt_tf.data.batch import Examples, no_objects
from glt_tf.data.probes import plain
from glt_tf.data.question import Question
from glt_tf.data.tokenizer import pad_tokens
from glt_tf.data.training_data import TrainingData
from glt_tf.training.settings import DataSettings


@dataclasses.dataclass(frozen=True)
class ToySettings(DataSettings):
    """One more flag for `train`.

    Attributes:
        toy_words: The words to pair up.
    """

    toy_words: tuple[str, ...] = ("tea", "milk")


@dataclasses.dataclass(frozen=True)
class ToyWriter:
    def write(self, folder, split, count, seed):
        (folder / "toy.txt").write_text("tea milk\nmilk tea\n" * (count // 2))
        return [folder / "toy.txt"]


@glt_tf.register_task("toy")
class Toy(glt_tf.Task):
    training_sets = {"first_word": ()}  # noqa: RUF012
    writers = {"first_word": ToyWriter}  # noqa: RUF012
    settings = ToySettings

    def training_data(self, settings, config, vocabulary, seed):
        words = settings.toy_words
        vocabulary = vocabulary.extended(words, words)
        pairs = [(a, b) for a in words for b in words]
        tokens = pad_tokens([vocabulary.encode(" ".join(pair)).sentences for pair in pairs])
        answers = np.array([vocabulary.answers.index(first) for first, _ in pairs])
        examples = Examples(tokens, np.zeros(len(pairs), int), answers, no_objects)
        return TrainingData(vocabulary, "none", 0, lambda _: examples, 1, examples, 2, str(words))

    def read_questions(self, path, with_programs=False):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            yield Question(f"{path}, line {number}", line, answer=line.split()[0])

    def encode(self, vocabulary, text, scene):
        return vocabulary.encode(text.replace("chai", "tea")), scene

    def doubt(self, answer, text, about, scope):
        return answer

    def clarify(self, first, question, feedback, prober):
        if not question.startswith("it "):
            return first, None
        if not feedback:
            return Answer(clarification="What is it?"), None
        (probed,) = prober([plain(question.replace("it", feedback[-1], 1))])
        return probed.answer, None
