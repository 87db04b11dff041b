"""The body of an `:ask` request, checked against the schema that the server publishes."""

import dataclasses
import functools
import json
import re
from pathlib import Path

import jsonschema

from glt_tf.answering.dialogue import MAX_READINGS
from glt_tf.core.errors import InputError
from glt_tf.core.reading import parse_document
from glt_tf.data.formats.json_text import AS_WRITTEN
from glt_tf.data.objects import MAX_SCENE_OBJECTS
from glt_tf.data.request import as_replies
from glt_tf.data.task import all_tasks
from serving.json_tensors import from_base64
from serving.local import work

_OPENAPI = Path(__file__).with_name("assets") / "openapi.json"
_ABOUT = ("scene", "image", "story")
_DATA_URL = re.compile(r"\A\s*data:[\w/+.=;-]{0,200};base64,")
_SOME_OBJECTS = 10  # in a picture
_LAYOUT_WORK = 3.0  # for each object of a graph that is drawn


@dataclasses.dataclass(frozen=True)
class Asked:
    """docs/guide/serving.md describes the fields."""

    question: str
    scene: dict | list | None = None
    image: bytes | None = None
    story: str | None = None
    feedback: tuple[str, ...] = ()
    ask_back: bool | None = None
    html: bool = False

    @classmethod
    def of(cls, body: object) -> "Asked":
        if not isinstance(body, dict):
            raise InputError(
                'the body must be an object, as in {"question": "...", "scene": {...}}'
            )
        given = {name: value for name, value in body.items() if value is not None}
        _validate(given)
        if len(given.keys() & _ABOUT) > 1:
            raise InputError('give only one of "scene", "image" and "story"')
        if isinstance(given.get("scene"), str):
            given["scene"] = parse_document(given["scene"], Path("scene"), **AS_WRITTEN)
            if not isinstance(given["scene"], dict | list):
                raise InputError("the scene must be a JSON object or a list")
        if isinstance(given.get("story"), list):
            given["story"] = "\n".join(given["story"])
        if (image := given.get("image")) is not None:
            text = image if isinstance(image, str) else image["b64"]
            given["image"] = from_base64("image", _DATA_URL.sub("", text, count=1))
        given["feedback"] = as_replies(given.get("feedback"))
        return cls(**given)

    @property
    def inputs(self) -> list[str]:
        """The field that says what the question is about, if any."""
        return [name for name in _ABOUT if getattr(self, name) is not None]

    @property
    def work(self) -> tuple[float, float]:
        """Of one answer, and with asking back, which answers again for each object in doubt."""
        size = _entries(self.scene) if self.scene else _SOME_OBJECTS
        own, shared = work.of_question(self.question.encode(errors="replace"), size)
        tasks = (task.work_of_question(self.question, size, self.story) for task in all_tasks())
        own = max(own, *tasks)
        once = own + 2 * shared + size / 100 + (work.of_picture(self.image) if self.image else 0)
        once += _LAYOUT_WORK * min(size, MAX_SCENE_OBJECTS) if self.html and self.scene else 0
        return once, once + own * (1 if self.story else min(size, MAX_READINGS))


@functools.cache
def _schema() -> dict:
    return json.loads(_OPENAPI.read_text("utf-8"))["components"]["schemas"]["Question"]


def _validate(given: dict) -> None:
    """jsonschema's own messages would repeat the value, which may be megabytes."""
    fields = _schema()["properties"]
    for error in jsonschema.Draft202012Validator(_schema()).iter_errors(given):
        if error.validator == "additionalProperties":
            extra = min(given.keys() - fields.keys())[:40]
            raise InputError(f'"{extra}" is not a field; the fields are {", ".join(fields)}')
        name = error.path[0] if error.path else "question"
        raise InputError(f'"{name}" must be {fields[name]["title"]}')


def _entries(scene: dict | list) -> int:
    """About how many objects and relations a scene has, in any layout."""
    if isinstance(scene, list) and len(scene) > 1:
        return len(scene)
    parts = scene.values() if isinstance(scene, dict) else scene
    is_flat = isinstance(scene, dict) and not isinstance(scene.get("scenes"), list)
    nested = (part for part in parts if isinstance(part, dict | list))
    return sum(len(part) if is_flat else _entries(part) for part in nested)
