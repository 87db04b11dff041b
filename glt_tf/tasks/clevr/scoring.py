"""CLEVR's five categories, and CLOSURE's templates, one of which has two readings."""

from glt_tf.core.errors import InputError
from glt_tf.data.question import Question
from glt_tf.evaluation.scoring import Scorer
from glt_tf.tasks.clevr import programs, world
from glt_tf.tasks.clevr.questions import AMBIGUOUS_TEMPLATE, ClevrQuestion
from glt_tf.tasks.clevr.scenes import SceneFile

# By the program's last function.
CATEGORIES = {
    "count": "count",
    "exist": "exist",
    **dict.fromkeys(("equal_integer", "greater_than", "less_than"), "compare_numbers"),
    **{f"query_{name}": "query_attribute" for name in world.ATTRIBUTES},
    **{f"equal_{name}": "compare_attribute" for name in world.ATTRIBUTES},
}


class ClosureScorer(Scorer):
    """`scenes` lets embed_mat_spa's second reading be worked out where a file does not give it."""

    def __init__(self, scenes: SceneFile | None = None) -> None:
        super().__init__()
        self._scenes = scenes

    def template_of(self, question: Question) -> tuple[str, str | None]:
        if not isinstance(question, ClevrQuestion):
            return "", question.answer
        return question.template or "", self._second_answer(question)

    def split_of(self, question: Question) -> str | None:
        return getattr(question, "split", None)

    def category_of(self, question: Question) -> str | None:
        return CATEGORIES.get(question.kind or "")

    def _second_answer(self, question: ClevrQuestion) -> str | None:
        if question.template != AMBIGUOUS_TEMPLATE:
            return question.answer
        if question.alternative_answer or not (self._scenes and question.program):
            return question.alternative_answer or question.answer
        try:
            scene = self._scenes.scene(question.image_index, question.image_filename)
            return programs.execute(programs.second_reading(question.program), scene)
        except InputError:
            return question.answer
