"""What decides the training data for labelled scenes."""

import dataclasses

from glt_tf.training.settings import DataSettings


@dataclasses.dataclass(frozen=True)
class WorldSettings(DataSettings):
    """Invented worlds, with GQA's questions from `data_dir` and a user's from `questions`.

    Attributes:
        glossary: any_scene: a glossary for --scenes.
        gqa_share: any_scene: the share of the examples that are GQA's, from --data_dir.
        own_share: any_scene: the share of the examples that are from --questions.
    """

    task: str = "any_scene"
    glossary: str | None = None
    gqa_share: float = 0.15
    own_share: float = 0.3
