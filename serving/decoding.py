"""From a response's tensors to answers."""

from glt_tf.core.answer import Answer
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
    rows = zip(read_answers(outputs), outputs["text"], outputs["is_question"], strict=True)
    return [
        (
            Answer(clarification=text.decode(), unknown_words=forced.unknown_words)
            if asks
            else forced,
            forced,
        )
        for forced, text, asks in rows
    ]
