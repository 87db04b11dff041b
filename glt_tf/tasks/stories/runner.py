"""Runs CAN or EncDec in this process."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from glt_tf.answering.local import LocalRunner, traced_after
from glt_tf.core.answer import SentenceWeight
from glt_tf.data.runner import DEFAULT_SIGNATURE, TRACE_SIGNATURE, Tensors, column
from glt_tf.data.tokenizer import pad_tokens
from glt_tf.tasks.stories.text import EncodedStory, encode_story, output_text


class StoryRunner(LocalRunner):
    """Each `story` is a tuple of sentences. A trace adds each row's `attention`."""

    batch_size = 1024
    signatures = DEFAULT_SIGNATURE, TRACE_SIGNATURE

    def run(self, signature: str, inputs: Tensors) -> Tensors:
        texts = zip(inputs["story"], inputs["question"], inputs["feedback"], strict=True)
        rows = [encode_story(self.vocabulary, *each, self.scope.max_sentences) for each in texts]
        said = self._respond(
            pad_tokens([row.query for row in rows]),
            pad_tokens([row.sentences for row in rows]),
            np.array([len(row.sentences) for row in rows], np.int32),
        )
        said = {name: np.asarray(value) for name, value in said.items()}
        spoken, forced = (
            [output_text(self.vocabulary.answers[word] for word in row) for row in said[name]]
            for name in ("text", "answer")
        )
        outputs = {
            "text": column(text for text, _ in spoken),
            "is_question": column(asks for _, asks in spoken),
            "answer": column(text for text, _ in forced),
            "confidence": said["answer_confidence"],
            "unknown_words": column(" ".join(row.unknown_words) for row in rows),
            "error": np.full(len(rows), ""),
        }
        if signature == TRACE_SIGNATURE and said["sentences"].any():  # EncDec has none.
            turns = map(self._weights, rows, said["sentences"], said["words"])
            outputs["attention"] = column((tuple(turn),) for turn in turns)
        return outputs

    def _weights(
        self, row: EncodedStory, sentences: np.ndarray, words: np.ndarray
    ) -> Iterator[SentenceWeight]:
        for index, (place, tokens) in enumerate(zip(row.places, row.sentences, strict=True)):
            texts = [self.vocabulary.words[token] for token in tokens]
            shares = tuple(zip(texts, words[index].tolist(), strict=False))
            yield SentenceWeight(place, float(sentences[index]), shares)

    @cached_property
    def _respond(self) -> Callable[..., Any]:
        def respond(query: Any, story: Any, sizes: Any) -> Any:
            return self.model.respond(query, story, sizes, self.vocabulary.answers)

        return traced_after(0, respond, self.model.input_specs())
