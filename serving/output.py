"""Writes a client's answers so that none is lost when the server, or the user, stops the work."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from glt_tf.commands.answer_file import answer_lines, format_line, parse_line, writing_answers
from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.data.question import Question
from glt_tf.data.question_reader import read_questions
from serving.errors import ServingError

Answered = Iterator[tuple[Question, Answer]]
Reader = Callable[[Path], Iterator[Question]]


def write_answers(
    questions: Path,
    output: Path,
    ask: Callable[[Iterable[Question]], Answered],
    resume: bool,
    read: Reader = read_questions,
    guess: bool = False,
) -> None:
    """Gives every question its line, empty if it is unfinished.

    With `resume`, the answers that `output` already holds are kept, and only the rest are asked.
    With `guess`, a declined question gets the model's best guess in place of "unknown".
    """
    resume = resume and output.is_file()
    if resume and not sum(kept is None for _, kept in _with_kept(questions, output, read, guess)):
        return

    def rows() -> Iterator[tuple[Question, Answer | None]]:
        if resume:
            return _with_kept(questions, output, read, guess)
        return zip(read(questions), itertools.repeat(None))

    all_rows, to_ask = itertools.tee(rows())
    answers = ask(question for question, kept in to_ask if kept is None)
    stop: BaseException | None = None
    finished = total = 0
    with writing_answers(output) as file:
        try:
            for question, kept in all_rows:
                answer = kept or next(answers)[1]
                file.write(format_line(output, question, answer, guess) + "\n")
                finished, total = finished + (answer.answer is not None), total + 1
            next(answers, None)  # A failure is raised after the last row.
        except (KeyboardInterrupt, ServingError) as error:
            if not finished:
                raise
            stop = error
            for question, kept in itertools.islice(rows(), total, None):
                answer = kept or Answer(error="not asked")
                print(format_line(output, question, answer, guess), file=file)
                finished, total = finished + (kept is not None), total + 1
    if isinstance(stop, ServingError):
        advice = f"{output} keeps {finished:,} of {total:,} answers; --resume asks for the rest"
        raise ServingError(stop.code, f"{stop}; {advice}")
    if stop:
        raise stop


def _with_kept(
    questions: Path, output: Path, read: Reader, guess: bool
) -> Iterator[tuple[Question, Answer | None]]:
    with contextlib.closing(answer_lines(output)) as lines:
        for question, line in itertools.zip_longest(read(questions), lines):
            if question is None or line is None:
                raise InputError(f"{output}: does not have a line for each question of {questions}")
            yield question, parse_line(output, question, line, guess)
