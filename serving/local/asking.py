"""`:ask`: one question in plain JSON, answered as `glt ask --json` answers it."""

import contextlib
import io
import logging
import threading

from glt_tf.answering.answerer import Answerer
from glt_tf.answering.choosing import Chooser
from glt_tf.core.errors import InputError
from glt_tf.data import objects
from glt_tf.data.detector import BUNDLED_DETECTOR
from glt_tf.data.pictures import decode_image
from glt_tf.data.request import Story
from glt_tf.data.runner import TRACE_SIGNATURE
from glt_tf.explain.page import card_of
from glt_tf.exporting.versions import DETECTOR_FOLDER, MODEL_FOLDER
from serving.errors import Code, ServingError
from serving.local.asked import Asked
from serving.local.in_process import InProcess
from serving.local.servable import Servable
from serving.remote import Client

_TAKES = {
    objects.LABELLED: ["labelled", "clevr", "image"],
    objects.SCENE_GRAPH: ["clevr", "image"],
    objects.REGION_FEATURES: ["image"],
    objects.PHOTOGRAPH: ["image"],
    objects.STORY: ["story"],
}
_ANYTHING = ["labelled", "clevr", "image", "story", "nothing"]
_log = logging.getLogger("glt_tf.serving")


class Asker:
    """Answers with the model that `chooser` picks. Each is loaded when it is first asked."""

    _loading = threading.Lock()

    def __init__(self, chooser: Chooser) -> None:
        self._chooser = chooser
        self._loaded: set[Answerer] = set()

    @classmethod
    def of_export(cls, servable: Servable) -> "Asker":
        """With the export's copy of its model, which has trees, or else through its signatures.

        The copy cannot be used if it needs plugins that are not imported, and is not needed if the
        export has trees itself.
        """
        own, name = servable.folder / DETECTOR_FOLDER, str(servable.folder / MODEL_FOLDER)
        chooser = Chooser(name, detector=own if own.is_dir() else BUNDLED_DETECTOR)
        if TRACE_SIGNATURE not in servable.signatures:
            with contextlib.suppress(InputError):
                chooser.open(name)
        if name not in chooser.opened:
            transport = InProcess(servable)
            chooser.opened[name] = Client("the model", "", retries=0, transport=transport)
        return cls(chooser)

    @property
    def takes(self) -> list[str]:
        """What its questions may be about, for the playground."""
        if not self._chooser.model:
            return _ANYTHING
        return _TAKES.get(self._chooser.open(self._chooser.model).scope.object_kind, ["nothing"])

    def ask(self, asked: Asked) -> dict[str, object]:
        """Raises `InputError`."""
        flags = dict.fromkeys(asked.inputs, "")
        task, model = self._chooser.for_input(asked.question, flags, asked.scene)
        _require_suitable(model, asked)
        self._load(model)
        model.codec.check_question(asked.question)
        given, picture = asked.scene if asked.story is None else asked.story, None
        if asked.image is not None:
            picture = decode_image(io.BytesIO(asked.image), "image", shrink=True)
        about = model.objects(given if picture is None else picture)
        model = self._chooser.for_question(task, asked.question, about)
        answer = model.answer(asked.question, about, asked.feedback, ask_back=asked.ask_back)
        if not asked.html:
            return answer.to_dict()
        page: dict[str, object] = {"html": card_of(asked.question, answer, about, picture)}
        if not isinstance(about, Story):
            is_editable = (
                picture is not None and about.size and not isinstance(about, objects.Photograph)
            )
            page["detected"] = task.write_scene(about) if is_editable else None
        return answer.to_dict() | page

    def _load(self, model: Answerer) -> None:
        if model in self._loaded:
            return
        try:
            with self._loading:
                model.runner.start()
        except InputError as error:  # The fault is not the caller's.
            _log.error("%s", error)
            message = "the model cannot be loaded; the server's log says why"
            raise ServingError(Code.INTERNAL, message) from None
        self._loaded.add(model)


def _require_suitable(model: Answerer, asked: Asked) -> None:
    has_story, needs_scene = asked.story is not None, bool(model.scope.object_size)
    if has_story != model.task.reads_stories:
        raise InputError(f'the model {"takes no" if has_story else "needs a"} "story"')
    if not has_story and needs_scene != bool(asked.inputs):
        needs = 'needs a "scene" or an' if needs_scene else 'takes no "scene" or'
        raise InputError(f'the model {needs} "image"')
