"""Steers training towards the kinds of question that the model gets wrong.

A kind is a length and an answer, so this needs no programs and works on any data. Without it, the
last few constructions are too rare in a batch to be learned before the parser's choices harden.
"""

import numpy as np

LONGEST = 32  # Longer questions count as this long.
FLOOR = 0.03  # the weight of a kind that is never wrong
RATE = 0.01  # how far one question moves its kind's error rate


def kinds_of(lengths: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return np.minimum(lengths, LONGEST) + (LONGEST + 1) * answers.astype(int)


class Focus:
    """Each kind's recent error rate."""

    def __init__(self, num_answers: int) -> None:
        self.errors = np.full((LONGEST + 1) * num_answers, 0.5)

    def weights(self) -> np.ndarray:
        """How likely a question of each kind is to be drawn, up to a factor."""
        return self.errors + FLOOR

    def update(self, kinds: np.ndarray, right: np.ndarray) -> float:
        """Takes in a batch's results, and returns its accuracy as if it had been drawn evenly."""
        accuracy = float(np.average(right, weights=1 / self.weights()[kinds]))
        seen = np.bincount(kinds, minlength=len(self.errors))
        wrong = np.bincount(kinds, ~right, minlength=len(self.errors))
        self.errors += (1 - (1 - RATE) ** seen) * (wrong / np.maximum(seen, 1) - self.errors)
        return accuracy
