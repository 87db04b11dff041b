"""`:ask`: one question in plain JSON, answered as `glt ask --json` answers it."""

import contextlib
import dataclasses
import io
import logging
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from glt_tf.answering.answerer import Answerer
from glt_tf.answering.choosing import Chooser
from glt_tf.answering.rows import as_replies
from glt_tf.answering.story_rows import as_story
from glt_tf.core.answer import Answer, headline
from glt_tf.core.detection import BUNDLED_DETECTOR
from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.asking import MAX_READINGS
from glt_tf.data.objects import NOTHING, Objects
from glt_tf.data.pictures import decode_image
from glt_tf.data.task import TASKS, Task, find_task
from glt_tf.explain.attention import StoryExplanation
from glt_tf.explain.frame import header, notes_on
from glt_tf.explain.page import Explanation
from glt_tf.exporting.versions import DETECTOR_FOLDER, MODEL_FOLDER
from glt_tf.tasks.any_scene import sheet
from serving.errors import Code, ServingError
from serving.json_tensors import from_base64
from serving.local import work

MAX_QUESTION = 1000  # characters, of a question and of each reply
MAX_REPLIES = 8
TAKES = {
    "": ["labelled", "clevr", "image", "story", "nothing"],
    objects.LABELLED: ["labelled", "clevr", "image"],
    objects.SCENE_GRAPH: ["clevr", "image"],
    objects.REGION_FEATURES: ["image"],
    objects.STORY: ["story"],
}
_ABOUT = ("scene", "image", "story")
_log = logging.getLogger("glt_tf.serving")


@dataclasses.dataclass(frozen=True)
class Asked:
    """A checked request. docs/reference/signatures.md describes its fields."""

    question: str
    scene: Mapping[str, Any] | None = None
    image: bytes | None = None
    story: str | None = None
    feedback: tuple[str, ...] = ()
    ask_back: bool | None = None
    html: bool = False

    @classmethod
    def of(cls, body: Any) -> "Asked":
        names = [field.name for field in dataclasses.fields(cls)]
        if not isinstance(body, dict):
            raise InputError(
                'the body must be an object, as in {"question": "...", "scene": {...}}'
            )
        given = {name: value for name, value in body.items() if value is not None}
        if extra := sorted(given.keys() - set(names)):
            raise InputError(f'"{extra[0][:40]}" is not a field; the fields are {", ".join(names)}')
        if len(given.keys() & _ABOUT) > 1:
            raise InputError('give only one of "scene", "image" and "story"')
        if isinstance(lines := given.get("story"), list) and all(type(x) is str for x in lines):
            given["story"] = "\n".join(lines)
        kinds = {"question": str, "story": str, "scene": dict, "ask_back": bool, "html": bool}
        for name, kind in kinds.items():
            if not isinstance(given.get(name, None if name == "question" else kind()), kind):
                what = {str: "text", dict: "an object", bool: "true or false"}[kind]
                raise InputError(f'"{name}" must be {what}')
        given["feedback"] = tuple(as_replies(given.get("feedback")))
        if max(map(len, (given["question"], *given["feedback"]))) > MAX_QUESTION:
            raise InputError(
                f"a question or a reply is over the limit of {MAX_QUESTION:,} characters"
            )
        if len(given["feedback"]) > MAX_REPLIES:
            raise InputError(f"over the limit of {MAX_REPLIES} replies")
        if "image" in given:
            if not (
                isinstance(given["image"], dict) and isinstance(given["image"].get("b64"), str)
            ):
                raise InputError(
                    '"image" must be {"b64": "..."}, with a PNG or JPEG file in base64'
                )
            given["image"] = from_base64("image", given["image"]["b64"])
        given["scene"] = _only_scene(given.get("scene"))
        return cls(**given)

    @property
    def work(self) -> tuple[float, float]:
        """Of one answer, and with asking back, which answers again for each object in doubt."""
        count, edges = self._listed("objects") if self.scene else 10, self._listed("relations")
        own, shared = work.of_question(self.question.encode(errors="replace"), min(count, 64))
        if count + edges > 64:  # Only a labelled scene is so large.
            words = min(len(self.question.split()), sheet.MAX_TOKENS)
            own = float(work.of_sheet(words, count + edges))
        picture = work.of_picture(self.image) if self.image else 0
        once = 2 * shared + own + picture + work.of_story(len(self.story or "")) + edges / 100
        return once, once + own * min(count, MAX_READINGS)

    def _listed(self, name: str) -> int:
        listed = (self.scene or {}).get(name)
        return len(listed) if isinstance(listed, list | dict) else 0


class Asker(Protocol):
    takes: list[str]  # of "labelled" and "clevr" scenes, "image", "story" and "nothing"

    def ask(self, asked: Asked) -> dict[str, Any]:
        """Raises `InputError`."""


class LocalAsker:
    """Answers with models in this process, each loaded when first asked.

    Args:
        model: A folder or a bundled name. None chooses among the bundled ones, as `ask` does.
        chooser: Opens the models.
    """

    _loading = threading.Lock()

    def __init__(self, model: str | None, chooser: Chooser) -> None:
        self._model, self._chooser = model, chooser
        self._loaded: dict[str, Answerer] = {}
        self.takes = TAKES.get(chooser.open(model).spec.object_kind if model else "", ["nothing"])

    @classmethod
    def of_export(cls, folder: Path) -> "LocalAsker | None":
        """None for an export from release 0.1, or one whose plugins are not imported."""
        own = folder / DETECTOR_FOLDER
        chooser = Chooser(Task(), own if own.is_dir() else BUNDLED_DETECTOR)
        with contextlib.suppress(InputError):
            return cls(str(folder / MODEL_FOLDER), chooser)
        return None

    def ask(self, asked: Asked) -> dict[str, Any]:
        task = TASKS[find_task(lambda task: _recognises(task, asked, self._chooser))]()
        name = self._model or task.model_for_question([asked.story or "", asked.question])
        model = self._loaded.get(name) or self._load(name)
        if model.spec.reads_stories != (asked.story is not None):
            raise InputError(
                f'the model {"needs a" if asked.story is None else "takes no"} "story"'
            )
        if asked.story is not None:
            reply = asked.feedback[-1] if asked.feedback else None
            answer = model.answer(
                asked.question, asked.story, reply, ask_back=asked.ask_back is not False
            )
            told = StoryExplanation(asked.question, as_story(asked.story), answer)
            return answer.to_dict() | ({"html": told.card()} if asked.html else {})
        if bool(model.spec.object_size) != (asked.scene is not None or asked.image is not None):
            needs = 'needs a "scene" or an' if model.spec.object_size else 'takes no "scene" or'
            raise InputError(f'the model {needs} "image"')
        model.check_question(asked.question)
        picture = (
            None
            if asked.image is None
            else decode_image(io.BytesIO(asked.image), "image", shrink=True)
        )
        scene = model.objects(asked.scene if picture is None else picture)
        if not self._model:
            model = self._chooser.of(task).answerer_for(asked.question, scene)
        answer = model.answer(asked.question, scene, asked.feedback, ask_back=asked.ask_back)
        if answer.error:
            raise InputError(answer.error)
        if not asked.html:
            return answer.to_dict()
        detected = task.write_scene(scene) if picture is not None else None
        page = {"html": card(asked.question, answer, scene, picture), "detected": detected}
        return answer.to_dict() | page

    def _load(self, name: str) -> Answerer:
        try:
            with self._loading:
                model = self._chooser.open(name)
                _ = model.model
        except InputError as error:  # The fault is not the caller's.
            _log.error("%s", error)
            message = "the model cannot be loaded; the server's log says why"
            raise ServingError(Code.INTERNAL, message) from None
        self._loaded[name] = model
        return model


def card(
    question: str, answer: Answer, scene: Objects = NOTHING, picture: np.ndarray | None = None
) -> str:
    if answer.tree:
        return Explanation.of(question, answer, scene, picture).card()
    top = header(question, headline(answer), answer.confidence, answer.exchanges, notes_on(answer))
    return f'<section class="card">{top}</section>'


def _recognises(task: Task, asked: Asked, chooser: Chooser) -> bool:
    if asked.scene is not None:
        return task.recognises_scene(asked.scene)
    about = {name: "" for name in _ABOUT if getattr(asked, name) is not None}
    about |= {"detector": str(chooser.detector)} if asked.image is not None else {}
    return task.recognises_question(asked.question, about)


def _only_scene(given: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
    """A file's content may stand for its one scene."""
    if given is None or "scenes" not in given or "objects" in given:
        return given
    scenes = given["scenes"]
    if not (isinstance(scenes, list) and len(scenes) == 1 and isinstance(scenes[0], dict)):
        raise InputError('"scene" must be one scene, with its "objects"')
    return {name: value for name, value in given.items() if name != "scenes"} | scenes[0]
