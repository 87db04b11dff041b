"""From a response's tensors to answers."""

from glt_tf.answering.story_rows import as_pair, unread
from glt_tf.core.answer import Answer
from glt_tf.data.doubts import warned
from serving.json_tensors import Tensors


def read_answers(outputs: Tensors) -> list[Answer]:
    """A model from an earlier export has no `corrections`."""
    answers = []
    for row, error in enumerate(outputs["error"].tolist()):
        corrected = outputs["corrections"][row].decode().split() if "corrections" in outputs else []
        answer = Answer(
            outputs["answer"][row].decode(),
            float(outputs["confidence"][row]),
            unknown_words=tuple(dict.fromkeys(outputs["unknown_words"][row].decode().split())),
            corrections=tuple(dict(pair.split(">") for pair in corrected).items()),
        )
        answers.append(Answer(error=error.decode()) if error else answer)
    return answers


def read_responses(outputs: Tensors) -> list[tuple[Answer, Answer]]:
    """What a story model says, and what it says if it has to answer."""
    skipped = outputs["unread_sentences"].tolist() if "unread_sentences" in outputs else None
    pairs = []
    for row, forced in enumerate(read_answers(outputs)):
        asks = outputs["text"][row].decode() if outputs["is_question"][row] else None
        pairs.append(as_pair(warned(forced, unread(skipped[row] if skipped else 0)), asks))
    return pairs
