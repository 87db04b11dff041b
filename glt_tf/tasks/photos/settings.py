"""What decides the training data for photographs."""

import dataclasses

from glt_tf.data.detector import PHOTO_DETECTOR
from glt_tf.models.config import Config
from glt_tf.training.settings import DataSettings


@dataclasses.dataclass(frozen=True)
class PhotoSettings(DataSettings):
    """Questions about `images`, or else ones that are generated from the graphs in `data_dir`.

    Attributes:
        images: The folder of the photographs that --questions are about.
        more_questions: Further files of questions about them, to which no confidence is fitted.
        detector: A folder with the detector's weights, in place of Hugging Face.
    """

    task: str = "photos"
    images: str | None = None
    more_questions: tuple[str, ...] = ()
    detector: str = PHOTO_DETECTOR

    def without_effect(self, config: Config) -> dict[str, str]:
        causes = super().without_effect(config)
        unread = "head head_size head_activation head_counts head_compares attention_heads"
        return causes | dict.fromkeys(unread.split(), "the model for photographs has its own parts")
