"""What decides the training data for labelled scenes."""

import dataclasses

from glt_tf.models.config import Config
from glt_tf.training.settings import DataSettings


@dataclasses.dataclass(frozen=True)
class WorldSettings(DataSettings):
    """Generated questions, with public ones from `data_dir` and a user's from `questions`.

    Attributes:
        glossary: A glossary for --scenes.
        gqa_share: The share of the examples that are about photographs, from --data_dir.
        people_share: The share of the examples that are the others in --data_dir.
        own_share: The share of the examples that are from --questions.
    """

    task: str = "any_scene"
    glossary: str | None = None
    gqa_share: float = 0.15
    people_share: float = 0.2
    own_share: float = 0.3

    def without_effect(self, config: Config) -> dict[str, str]:
        causes = dict.fromkeys(("stop_words", "own_words"), "the task any_scene keeps its words")
        if not self.data_dir:
            causes |= dict.fromkeys(("gqa_share", "people_share"), "it needs --data_dir")
        if not self.questions:
            causes |= dict.fromkeys(("own_share", "glossary"), "it needs --questions")
        if getattr(config, "head", None) == "pointer":
            names = ("head_activation", "head_counts", "head_compares")
            causes |= dict.fromkeys(names, "the head pointer does not read it")
        return causes
