"""Answers questions through a served model."""

import collections
import concurrent.futures
import functools
import json
import math
import os
import types
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, overload

from glt_tf.answering.detected import as_scene, tempered
from glt_tf.answering.rows import (
    Row,
    SceneLike,
    as_objects,
    cut,
    is_single,
    join_rows,
    one_each,
    pair_up,
    with_places,
)
from glt_tf.answering.story_rows import StoryRow, answer_stories, answer_story_rows, doubted
from glt_tf.core.answer import Answer, withheld
from glt_tf.core.errors import InputError
from glt_tf.core.reading import require_file
from glt_tf.data.detections import Detections
from glt_tf.data.doubts import warned
from glt_tf.data.objects import (
    LABELLED,
    NO_OBJECTS,
    REGION_FEATURES,
    SCENE_GRAPH,
    STORY,
    Objects,
    stack,
)
from glt_tf.data.picture_folder import ImageSource
from glt_tf.data.question import Question
from glt_tf.data.scope import Scope
from glt_tf.data.sources import ObjectSource
from glt_tf.data.task import TASKS, task_of_kind
from glt_tf.exporting.settings import (
    ABOUT_SIGNATURE,
    DEFAULT_SIGNATURE,
    DETECT_SIGNATURE,
    SEE_SIGNATURE,
)
from glt_tf.tasks.any_scene import sheet
from glt_tf.tasks.clevr.scenes import SceneFile
from serving.connection import Connection, open_transport
from serving.decoding import read_answers
from serving.dialogue import RemoteDialogue
from serving.errors import Code, ServingError
from serving.labelled import RemoteSheets
from serving.transports.base import Tls, Transport
from serving.windows import BATCHES_PER_WINDOW, UNFINISHED, Sender, halving


class UnfinishedError(ServingError):
    """The server failed part-way. `answers` has every row; the unfinished ones hold an error."""

    def __init__(self, cause: ServingError, answers: list[Answer]) -> None:
        super().__init__(cause.code, str(cause))
        self.answers = answers


class Client(Connection):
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
        transport: In place of the one that `target` calls for.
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
        transport: Transport | None = None,
    ) -> None:
        if min(batch_size, in_flight) < 1 or retries < 0 or not 0 < timeout < math.inf:
            raise InputError(
                "batch_size, in_flight and timeout must be positive, retries 0 or more"
            )
        transport = transport or open_transport(target, model_name, version, tls)
        super().__init__(target, transport, timeout, retries)
        self._batch_size = batch_size
        self._window = batch_size * max(BATCHES_PER_WINDOW, in_flight)
        self._pool = concurrent.futures.ThreadPoolExecutor(in_flight, "glt-client")

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        super().close()

    def objects(self, scene: SceneLike) -> Objects:
        """A scene as the model sees it. A picture's file is sent to the served detector."""
        if not isinstance(scene, str | os.PathLike):
            is_labelled = isinstance(scene, Mapping) and self.object_kind == LABELLED
            return as_objects(scene, TASKS[task_of_kind(LABELLED)]() if is_labelled else None)
        self._require_detector()
        path = Path(scene).expanduser()
        require_file(path)
        return self.detect(path.read_bytes(), path)

    def detect(self, content: bytes, path: object) -> Objects:
        """The objects in a PNG or JPEG file's content. `path` is for messages."""
        self._require_detector()
        signature = SEE_SIGNATURE if SEE_SIGNATURE in self.signatures else DETECT_SIGNATURE
        try:
            found = self.predict({"image_bytes": [content]}, signature)
        except ServingError as error:
            if error.code != Code.RESOURCE_EXHAUSTED:
                raise
            raise InputError(f"{path}: too large for the server") from None
        if found["error"][0]:
            raise InputError(f"{path}: {found['error'][0].decode()}")
        if signature == SEE_SIGNATURE:  # An export from release 0.1 lacks it.
            seen = Detections.of({name: x[0] for name, x in found.items()})
            is_graph = seen.vectors.shape[1] == SceneFile.size
            return as_scene(seen, SCENE_GRAPH if is_graph else REGION_FEATURES)
        vectors, boxes = (
            found[name][0, : found["num_objects"][0]] for name in ("objects", "boxes")
        )
        return Objects(vectors, vectors[:, :0], regions=boxes)

    def open_images(self, folder: str | Path) -> ObjectSource:
        """A folder of pictures for `answer_rows`. Each is sent once."""
        self._require_detector()
        if self.object_kind == LABELLED:
            return ImageSource(Path(folder), self.objects, LABELLED, sheet.SIZE)
        size = self.signatures[DEFAULT_SIGNATURE]["objects"][-1]
        return ImageSource(Path(folder), self.objects, "served", size)

    @cached_property
    def object_kind(self) -> str:
        """STORY, LABELLED, NO_OBJECTS for arithmetic, or SCENE_GRAPH for any other objects."""
        inputs = self.signatures.get(DEFAULT_SIGNATURE, {})
        if "sheet" in inputs:
            return LABELLED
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
        if isinstance(scene, str | os.PathLike | list | tuple) and self.object_kind == STORY:
            return answer_stories(self._respond, question, scene, feedback, ask_back is not False)
        if is_single(question):
            (row,) = self._checked(pair_up([question], [scene], self.objects))
            answer = row if isinstance(row, Answer) else self._request([row])[0]
            answer = self._clarify(row, answer, feedback, ask_back)
            if answer.error:
                raise InputError(answer.error)
            return answer
        rows = pair_up(question, scene, self.objects)
        replies = one_each(feedback, len(rows), "replies")
        sender = Sender(self._request, self._pool, self._batch_size)
        windows = map(self._checked, cut(rows, self._window))
        answers = [answer for part in sender.answer(windows) for answer in part]
        if not sender.failure:
            turns = zip(rows, answers, replies, strict=True)
            answers = [sender.attempt(self._clarify, *x, ask_back) or UNFINISHED for x in turns]
        if sender.failure:
            raise UnfinishedError(sender.failure, answers)
        return answers

    def answer_rows(
        self, questions: Iterable[Question], source: ObjectSource | None = None
    ) -> Iterator[tuple[Question, Answer]]:
        """Answers a file's rows in order and in flat memory. It never asks back.

        If the server fails, the unfinished rows still come, each with an error, and the
        `ServingError` is raised after the last. Stories end at the failure.
        """
        if source is None and self.object_kind == STORY:
            yield from answer_story_rows(self._respond, questions, self._batch_size)
            return
        if problem := self._size_problem(source.size if source else 0):
            raise InputError(f"{source.path}: {problem}" if source else problem)
        chunks = collections.deque[list[Question]]()
        sender = Sender(self._request, self._pool, self._batch_size)

        def objects(*image: Any) -> Any:
            """A folder of pictures asks the server too, and so fails as requests do."""
            if source and (found := sender.attempt(source.objects, *image)):
                return found
            raise InputError(UNFINISHED.error)

        def windows() -> Iterator[list[Row | Answer]]:
            guarded: Any = source and types.SimpleNamespace(objects=objects)
            for chunk, rows in join_rows(questions, guarded, self._window):
                chunks.append(chunk)
                yield self._checked(rows)

        for answers in sender.answer(windows()):
            yield from with_places(chunks.popleft(), answers)
        if sender.failure:
            raise sender.failure

    def _respond(self, rows: Sequence[StoryRow]) -> list[tuple[Answer, Answer]]:
        parts = self._pool.map(
            functools.partial(halving, self._dialogue.respond), cut(rows, self._batch_size)
        )
        pairs = (pair for part in parts for pair in part)
        return [doubted(pair, row, self._scope) for pair, row in zip(pairs, rows, strict=True)]

    @cached_property
    def _scope(self) -> Scope:
        """An export from release 0.1 does not tell its own."""
        if ABOUT_SIGNATURE not in self.signatures:
            return Scope(task_of_kind(self.object_kind))
        told = self.predict({"question": [""]}, ABOUT_SIGNATURE)["about"][0]
        return Scope.from_json(json.loads(told))

    def _doubt(self, row: Row, answer: Answer) -> Answer:
        """A plugin's task that is not registered here keeps its answers as they are."""
        if answer.error or self._scope.task not in TASKS:
            return answer
        return TASKS[self._scope.task]().doubt(answer, *row, self._scope)

    def _clarify(self, row: Row | Answer, guess: Answer, reply: Any, wanted: bool | None) -> Answer:
        if isinstance(row, Answer) or guess.error or wanted is False:
            return withheld(guess)
        dialogue = self._sheets if self.object_kind == LABELLED else self._dialogue
        if not (wanted or reply or dialogue.asks_back):
            return withheld(guess)
        answer = dialogue.clarify(*row, guess, reply)
        return answer if answer.error else warned(answer, row[1].warnings_on(row[0]))

    @cached_property
    def _sheets(self) -> RemoteSheets:
        return RemoteSheets(self.predict)

    @cached_property
    def _dialogue(self) -> RemoteDialogue:
        return RemoteDialogue(self.predict, self.signatures)

    def _request(self, rows: Sequence[Row]) -> list[Answer]:
        def guess(asked: Sequence[Row]) -> list[Answer]:
            return [a for part in cut(asked, self._batch_size) for a in halving(self._guess, part)]

        return tempered(rows, list(map(self._doubt, rows, guess(rows))), guess)

    def _guess(self, rows: Sequence[Row]) -> list[Answer]:
        if self.object_kind == LABELLED:
            return self._sheets.guess(rows)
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
        if self.signatures.keys().isdisjoint((DETECT_SIGNATURE, SEE_SIGNATURE)):
            raise InputError(f"{self._target}: the served model was exported without a detector")

    def _size_problem(self, size: int) -> str | None:
        if self.object_kind == STORY:
            return "the served model takes a story"
        if self.object_kind == LABELLED:
            return None if size else "the served model needs a scene"
        shape = self.signatures[DEFAULT_SIGNATURE].get("objects") or [0]
        if size == shape[-1]:
            return None
        if not (size and shape[-1]):
            return f"the served model {'takes no objects' if size else 'needs a scene'}"
        return f"objects have {size} numbers each, but the served model takes {shape[-1]}"
