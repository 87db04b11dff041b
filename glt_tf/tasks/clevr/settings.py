"""What decides the training data for CLEVR."""

import dataclasses

from glt_tf.core.errors import InputError
from glt_tf.models.config import Config
from glt_tf.training.settings import DataSettings, check_range


@dataclasses.dataclass(frozen=True)
class ClevrSettings(DataSettings):
    """Generated questions or a file's, with any few others mixed in.

    Attributes:
        pictured_scenes: Scene files to generate questions about, in place of random scenes.
        pictured_features: A feature file for each. The model sees these, not the scenes.
        mix_questions: A file of questions to oversample into the others.
        mix_scenes: Their scene graphs.
        mix_share: Their share of the examples.
    """

    pictured_scenes: tuple[str, ...] = ()
    pictured_features: tuple[str, ...] = ()
    mix_questions: str | None = None
    mix_scenes: str | None = None
    mix_share: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range(self, "mix_share", 0, 0.99)
        if (self.mix_questions or self.mix_scenes) and not self.mix_share:
            raise InputError("mix_questions and mix_scenes need a mix_share")
        if self.pictured_scenes and self.task == "humans":
            raise InputError("the task humans does not read --pictured_scenes")
        if len(self.pictured_scenes) != len(self.pictured_features):
            raise InputError("give as many pictured_features as pictured_scenes")
        if self.pictured_scenes and (self.data_dir or self.questions):
            raise InputError("pictured_scenes is for generated questions, not for a file of them")

    def without_effect(self, config: Config) -> dict[str, str]:
        if self.data_dir or self.questions or self.mix_questions:
            return {}
        return dict.fromkeys(("mix_share", "own_words"), "no file of questions is named")
