"""Asking back through a served model. The client keeps the dialogue, so the server has no state."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from glt_tf.answering.rows import as_replies
from glt_tf.answering.story_rows import StoryRow
from glt_tf.core.answer import Answer, withheld
from glt_tf.core.errors import InputError
from glt_tf.data.doubts import warned
from glt_tf.data.objects import Objects, stack
from glt_tf.data.probes import Probe, Probed, focus_table, plain, probe_text
from glt_tf.exporting.settings import PROBE_SIGNATURE
from glt_tf.tasks.clevr.dialogue.clarify import clarify
from serving.decoding import read_answers, read_responses
from serving.json_tensors import Tensors
from serving.transports.base import Signatures
from serving.windows import halving


class RemoteDialogue:
    """`predict` is `Client.predict`."""

    def __init__(self, predict: Callable[..., Tensors], signatures: Signatures) -> None:
        self._predict = predict
        self._probe_inputs = signatures.get(PROBE_SIGNATURE)

    @functools.cached_property
    def asks_back(self) -> bool:
        """Whether the model was made to ask about scenes, unless told not to."""
        if not self._probe_inputs:
            return False
        empty = Objects([[0] * self._probe_inputs["objects"][-1]], [[]])  # type: ignore[arg-type]
        return bool(self._request(empty, [plain("thing")])["asks_back"][0])

    def clarify(self, question: str, scene: Objects, guess: Answer, feedback: Any) -> Answer:
        if guess.declined:
            return withheld(guess)
        if not self._probe_inputs:
            raise InputError("the served model cannot ask back; export a GLT with objects again")
        try:
            prober = functools.partial(self._probe, scene)
            return warned(clarify(guess, question, as_replies(feedback), prober)[0], guess.warnings)
        except InputError as error:
            return Answer(error=str(error))

    def respond(self, rows: Sequence[StoryRow]) -> list[tuple[Answer, Answer]]:
        """See `story_rows.Respond`."""
        inputs = {
            "story": ["; " + " ; ".join(row.story) + " ." for row in rows],
            "question": [row.question for row in rows],
            "feedback": [row.feedback or "" for row in rows],
        }
        return read_responses(self._predict(inputs))

    def _probe(self, scene: Objects, probes: Sequence[Probe]) -> list[Probed]:
        return halving(functools.partial(self._probe_at_once, scene), probes)

    def _probe_at_once(self, scene: Objects, probes: Sequence[Probe]) -> list[Probed]:
        outputs = self._request(scene, probes)
        return list(map(Probed, read_answers(outputs), outputs["denotation"][:, : scene.count]))

    def _request(self, scene: Objects, probes: Sequence[Probe]) -> Tensors:
        objects, counts = stack([scene] * len(probes))
        inputs = {
            "question": list(map(probe_text, probes)),
            "objects": objects,
            "num_objects": counts,
        }
        return self._predict(inputs | {"focus": focus_table(probes)}, PROBE_SIGNATURE)
