"""What a model responds with, locally or from a server."""

import dataclasses
from typing import Any

from glt_tf.explain.tree import Node


@dataclasses.dataclass(frozen=True)
class Answer:
    """A model's response to one question.

    Attributes:
        answer: None if the question was not answered.
        confidence: The model's probability for the answer.
        tree: The most likely tree, if asked for.
        unknown_words: Words the model never saw, which were left out of the question.
        clarification: A question put back to the user. GLT models always answer, so it is None.
        missing: A phrase that matches no object. Likewise None.
        error: In a batch, why this row could not be answered.
    """

    answer: str | None = None
    confidence: float | None = None
    tree: Node | None = None
    unknown_words: tuple[str, ...] = ()
    clarification: str | None = None
    missing: str | None = None
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """What `ask --json` prints."""
        tree = self.tree and self.tree.to_dict()
        return {**vars(self), "tree": tree, "unknown_words": list(self.unknown_words)}
