"""Answers questions through a served model."""

import collections
import concurrent.futures
import math
import os
import random
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, overload

import numpy as np

from glt_tf.answering.rows import (
    Row,
    SceneLike,
    as_objects,
    is_single,
    join_rows,
    one_each,
    pair_up,
    with_places,
)
from glt_tf.answering.story_rows import StoryRow, answer_stories, answer_story_rows
from glt_tf.core.answer import Answer
from glt_tf.core.errors import InputError
from glt_tf.core.files import require_file
from glt_tf.data.objects import NO_OBJECTS, SCENE_GRAPH, STORY, Objects, stack
from glt_tf.data.question import Question
from glt_tf.data.sources import ObjectSource
from glt_tf.exporting.settings import DEFAULT_SIGNATURE, DETECT_SIGNATURE
from serving.decoding import read_answers
from serving.dialogue import RemoteDialogue
from serving.errors import Code, ServingError
from serving.json_tensors import Tensors
from serving.transports.base import Signatures, Tls, Transport

Result = TypeVar("Result")

BATCHES_PER_WINDOW = 8  # The rows of this many requests are sorted by length together.
MAX_NUMBERS = 1 << 20  # in one request, which keeps large features under the server's size limit
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 8.0  # seconds before a retry
_UNFINISHED = "not answered, as the server failed"


class UnfinishedError(ServingError):
    """The server failed part-way. `answers` has every row; the unfinished ones hold an error."""

    def __init__(self, cause: ServingError, answers: list[Answer]) -> None:
        super().__init__(cause.code, str(cause))
        self.answers = answers


class Client:
    """A connection to TF Serving or `serving.server`. It may be shared between threads.

    Args:
        target: HOST:PORT for gRPC, or a URL such as http://HOST:PORT for REST.
        model_name: The name that the server gives the model.
        version: By default the latest.
        batch_size: The most questions in one request.
        in_flight: The most requests under way at once.
        timeout: Each request's deadline, in seconds.
        retries: How often a request is repeated while the server is unavailable. Other faults
            would only recur, and repeating after a deadline would add to an overload.
        tls: Turns TLS on for gRPC, and configures it for https://.
    """

    def __init__(
        self,
        target: str,
        model_name: str,
        *,
        version: int | None = None,
        batch_size: int = 256,
        in_flight: int = 4,
        timeout: float = 30.0,
        retries: int = 5,
        tls: Tls | None = None,
    ) -> None:
        if min(batch_size, in_flight) < 1 or retries < 0 or not 0 < timeout < math.inf:
            raise InputError(
                "batch_size, in_flight and timeout must be positive, retries 0 or more"
            )
        self._target, self._batch_size = target, batch_size
        self._timeout, self._retries = timeout, retries
        self._window = batch_size * max(BATCHES_PER_WINDOW, in_flight)
        self._transport = _connect(target, model_name, version, tls)
        self._pool = concurrent.futures.ThreadPoolExecutor(in_flight, "glt-client")
        self._closed = threading.Event()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._transport.close()

    @cached_property
    def signatures(self) -> Signatures:
        """The served signatures, with each input's shape."""
        return self._retrying(self._transport.signatures)

    def predict(self, inputs: Mapping[str, Any], signature: str = DEFAULT_SIGNATURE) -> Tensors:
        """One request to any signature. Strings come back as `bytes`."""
        tensors = {name: _as_tensor(values) for name, values in inputs.items()}
        return self._retrying(lambda timeout: self._transport.predict(signature, tensors, timeout))

    def objects(self, scene: SceneLike) -> Objects:
        """A scene as the model sees it. A picture's file is sent to the served detector."""
        if not isinstance(scene, str | os.PathLike):
            return as_objects(scene)
        self._require_detector()
        path = Path(scene).expanduser()
        require_file(path)
        try:
            found = self.predict({"image_bytes": [path.read_bytes()]}, DETECT_SIGNATURE)
        except ServingError as error:
            if error.code != Code.RESOURCE_EXHAUSTED:
                raise
            raise InputError(f"{path}: too large for the server") from None
        if found["error"][0]:
            raise InputError(f"{path}: {found['error'][0].decode()}")
        vectors, boxes = (
            found[name][0, : found["num_objects"][0]] for name in ("objects", "boxes")
        )
        return Objects(vectors, vectors[:, :0], regions=boxes)

    def open_images(self, folder: str | Path) -> ObjectSource:
        """A folder of pictures for `answer_rows`. Each is sent once."""
        from glt_tf.data.picture_folder import ImageSource

        self._require_detector()
        size = self.signatures[DEFAULT_SIGNATURE]["objects"][-1]
        return ImageSource(Path(folder), self.objects, "served", size)

    @cached_property
    def object_kind(self) -> str:
        """STORY, NO_OBJECTS for arithmetic, or else SCENE_GRAPH, whatever the objects are."""
        inputs = self.signatures.get(DEFAULT_SIGNATURE, {})
        if "question" not in inputs:
            raise InputError(f"{self._target}: the served model takes no questions")
        return STORY if "story" in inputs else SCENE_GRAPH if "objects" in inputs else NO_OBJECTS

    @overload
    def answer(  # type: ignore[overload-overlap]
        self,
        question: str,
        scene: SceneLike = None,
        feedback: Any = None,
        *,
        ask_back: bool | None = None,
    ) -> Answer: ...

    @overload
    def answer(
        self,
        question: Sequence[str],
        scene: SceneLike | Sequence[SceneLike] = None,
        feedback: Any = None,
        *,
        ask_back: bool | None = None,
    ) -> list[Answer]: ...

    def answer(
        self,
        question: str | Sequence[str],
        scene: SceneLike | Sequence[SceneLike] = None,
        feedback: Any = None,
        *,
        ask_back: bool | None = None,
    ) -> Answer | list[Answer]:
        """As `glt_tf.load(...).answer`, without trees or attention. `scene` may be a story.

        Raises:
            InputError: For one faulty question. In a list it gets an `Answer` with an `error`.
            ServingError: If the server fails. For a list about scenes, an `UnfinishedError`.
        """
        if isinstance(scene, str | os.PathLike | list | tuple) and self._is_for_stories():
            return answer_stories(self._respond, question, scene, feedback, ask_back is not False)
        if is_single(question):
            (row,) = self._checked(pair_up([question], [scene], self.objects))
            answer = row if isinstance(row, Answer) else self._request([row])[0]
            answer = self._clarify(row, answer, feedback, ask_back)
            if answer.error:
                raise InputError(answer.error)
            return answer
        rows, failures = pair_up(question, scene, self.objects), list[ServingError]()
        replies = one_each(feedback, len(rows), "replies")
        windows = (rows[at : at + self._window] for at in range(0, len(rows), self._window))
        answers = [answer for part in self._pipeline(windows, failures) for answer in part]
        for index, (row, reply) in enumerate(zip(rows, replies, strict=True)):
            try:
                if not failures:
                    answers[index] = self._clarify(row, answers[index], reply, ask_back)
            except ServingError as error:
                failures.append(error)
                answers[index:] = [Answer(error=_UNFINISHED)] * len(answers[index:])
        if failures:
            raise UnfinishedError(failures[0], answers)
        return answers

    def answer_rows(
        self, questions: Iterable[Question], source: ObjectSource | None = None
    ) -> Iterator[tuple[Question, Answer]]:
        """Answers a file's rows in order and in flat memory. It never asks back.

        If the server fails, the unfinished rows still come, each with an error, and the
        `ServingError` is raised after the last. Stories end at the failure.
        """
        if source is None and self._is_for_stories():
            yield from answer_story_rows(self._respond, questions, self._batch_size)
            return
        if problem := self._size_problem(source.size if source else 0):
            raise InputError(f"{source.path}: {problem}" if source else problem)
        chunks, failures = collections.deque[list[Question]](), list[ServingError]()

        def windows() -> Iterator[list[Row | Answer]]:
            guarded = source and _Guarded(source, failures)
            for chunk, rows in join_rows(questions, guarded, self._window):
                chunks.append(chunk)
                yield rows

        for answers in self._pipeline(windows(), failures):
            yield from with_places(chunks.popleft(), answers)
        if failures:
            raise failures[0]

    def _is_for_stories(self) -> bool:
        return self.object_kind == STORY

    def _respond(self, rows: Sequence[StoryRow]) -> list[tuple[Answer, Answer]]:
        batches = (rows[at : at + self._batch_size] for at in range(0, len(rows), self._batch_size))
        return [pair for part in self._pool.map(self._dialogue.respond, batches) for pair in part]

    def _clarify(self, row: Row | Answer, guess: Answer, reply: Any, wanted: bool | None) -> Answer:
        if isinstance(row, Answer) or guess.error or wanted is False:
            return guess
        if not (wanted or reply or self._dialogue.asks_back):
            return guess
        return self._dialogue.clarify(*row, guess, reply)

    @cached_property
    def _dialogue(self) -> RemoteDialogue:
        return RemoteDialogue(self.predict, self.signatures)

    def _pipeline(
        self, windows: Iterable[list[Row | Answer]], failures: list[ServingError]
    ) -> Iterator[list[Answer]]:
        """Sends each window before waiting for the one before it, so the server never idles."""
        waiting: list[Callable[[], list[Answer]]] = []
        for rows in windows:
            waiting.append(self._send(self._checked(rows), failures))
            if len(waiting) > 1:
                yield waiting.pop(0)()
        for finish in waiting:
            yield finish()

    def _send(
        self, rows: list[Row | Answer], failures: list[ServingError]
    ) -> Callable[[], list[Answer]]:
        """Starts a window's requests, and returns a function that waits for their answers."""
        good = {index: row for index, row in enumerate(rows) if not isinstance(row, Answer)}
        answers = {index: row for index, row in enumerate(rows) if isinstance(row, Answer)}

        def request(batch: list[int]) -> None:
            try:
                if not failures:
                    answers.update(zip(batch, self._request([good[i] for i in batch]), strict=True))
            except ServingError as error:
                failures.append(error)

        order = sorted(good, key=lambda index: (";" in good[index][0], len(good[index][0])))
        widest = max((scene.count * scene.size for _, scene in good.values()), default=0)
        size = max(1, min(self._batch_size, MAX_NUMBERS // max(widest, 1)))
        futures = [
            self._pool.submit(request, order[i : i + size]) for i in range(0, len(order), size)
        ]

        def finish() -> list[Answer]:
            for future in futures:
                future.result()
            unfinished = Answer(error=_UNFINISHED)
            return [answers.get(index, unfinished) for index in range(len(rows))]

        return finish

    def _request(self, rows: Sequence[Row]) -> list[Answer]:
        inputs: dict[str, Any] = {"question": [text for text, _ in rows]}
        if rows[0][1].size:
            inputs["objects"], inputs["num_objects"] = stack([scene for _, scene in rows])
        return read_answers(self.predict(inputs))

    def _checked(self, rows: list[Row | Answer]) -> list[Row | Answer]:
        """Objects of another size cannot share a request with the rest."""
        sizes = {row[1].size for row in rows if not isinstance(row, Answer)}
        problems = {size: Answer(error=p) for size in sizes if (p := self._size_problem(size))}
        return [row if isinstance(row, Answer) else problems.get(row[1].size, row) for row in rows]

    def _require_detector(self) -> None:
        if DETECT_SIGNATURE not in self.signatures:
            raise InputError(f"{self._target}: the served model was exported without a detector")

    def _size_problem(self, size: int) -> str | None:
        if self._is_for_stories():
            return "the served model takes a story"
        shape = self.signatures[DEFAULT_SIGNATURE].get("objects") or [0]
        if size == shape[-1]:
            return None
        if not (size and shape[-1]):
            return f"the served model {'takes no objects' if size else 'needs a scene'}"
        return f"objects have {size} numbers each, but the served model takes {shape[-1]}"

    def _retrying(self, call: Callable[[float], Result]) -> Result:
        attempt = 0
        while True:
            try:
                return call(self._timeout)
            except ServingError as error:
                pause = min(FIRST_PAUSE * 2**attempt, LONGEST_PAUSE) * random.uniform(0.7, 1.3)
                final = error.code != Code.UNAVAILABLE or attempt == self._retries
                if final or self._closed.wait(pause):
                    message = f"{self._target}: {error.code.name}: {error}"
                    raise ServingError(error.code, message) from None
            attempt += 1


class _Guarded:
    """A source that may ask the server itself, and so fail as requests do."""

    def __init__(self, source: ObjectSource, failures: list[ServingError]) -> None:
        self.path, self.kind, self.size = source.path, source.kind, source.size
        self._source, self._failures = source, failures

    def objects(self, image_index: int, image_filename: str | None = None) -> Objects:
        try:
            if not self._failures:
                return self._source.objects(image_index, image_filename)
        except ServingError as error:
            self._failures.append(error)
        raise InputError(_UNFINISHED)


def _connect(target: str, model_name: str, version: int | None, tls: Tls | None) -> Transport:
    if target.startswith(("http://", "https://")):
        if tls and target.startswith("http://"):
            raise InputError(f"{target}: TLS needs https://")
        from serving.transports.over_rest import RestTransport

        return RestTransport(target, model_name, version, tls)
    try:
        from serving.transports.over_grpc import GrpcTransport
    except ImportError as error:
        raise InputError(
            f"gRPC needs {error.name}; for REST, begin the target with http://"
        ) from None
    return GrpcTransport(target, model_name, version, tls)


def _as_tensor(values: Any) -> np.ndarray:
    """Python's numbers become the 32-bit types that the signatures take."""
    first = values[0] if isinstance(values, list | tuple) and values else None
    array = np.array(values, object) if isinstance(first, str | bytes) else np.asarray(values)
    if array.dtype.kind not in "OSU":
        return array.astype({"f": np.float32, "i": np.int32}.get(array.dtype.kind, array.dtype))
    items = array.ravel().tolist()
    encoded = [x.encode(errors="surrogatepass") if isinstance(x, str) else x for x in items]
    return np.array(encoded, object).reshape(array.shape)
