"""Lets longer questions in as the short ones are learned."""

import dataclasses

from glt_tf.training.settings import TrainSettings

NO_LIMIT = 10**6
SMOOTHING = 0.98
MIN_STEPS = 100  # at each length, so that the smoothed accuracy reflects that length


@dataclasses.dataclass(frozen=True)
class Curriculum:
    max_words: int
    steps: int = 0  # at this length
    accuracy: float = 0.0  # on recent training batches

    @classmethod
    def start(cls, settings: TrainSettings) -> "Curriculum":
        return cls(settings.curriculum_start or NO_LIMIT)

    def after_step(self, accuracy: float, settings: TrainSettings, longest: int) -> "Curriculum":
        """Allows one more word when accuracy or patience says so, up to `longest`."""
        smoothed = SMOOTHING * self.accuracy + (1 - SMOOTHING) * accuracy
        steps = self.steps + 1
        learned = smoothed > settings.curriculum_accuracy and steps >= MIN_STEPS
        if self.max_words < longest and (learned or steps >= settings.curriculum_patience):
            return Curriculum(self.max_words + 1, 0, smoothed)
        return Curriculum(self.max_words, steps, smoothed)
