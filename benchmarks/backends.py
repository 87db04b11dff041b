"""Times training and batch prediction on each backend, beside the baseline.

    python -m benchmarks.backends --texts=question_texts.txt

Every batch is run once before it is timed, so tracing and compiling are not counted.
"""

import statistics
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from absl import flags

from glt_tf.chart.inputs import Regularizers
from glt_tf.commands import running
from glt_tf.commands.options import require
from glt_tf.core import runtime
from glt_tf.data.batch import Batch, Examples

BATCH_SIZE = 128

FLAGS = flags.FlagValues()
flags.DEFINE_string("texts", None, "Real questions, one on each line.", FLAGS)
flags.DEFINE_integer("count", 1024, "How many of them to use.", 1, None, FLAGS)
flags.DEFINE_list("hidden_sizes", ["64", "400"], "The values of H.", FLAGS)
flags.DEFINE_list("backends", ["kernel", "graph", "xla"], "Timed after the baseline.", FLAGS)
flags.DEFINE_float(
    "seconds", 3, "Passes are repeated for this long; the median counts.", 0, None, FLAGS
)

Batches = Sequence[tuple[Batch, np.ndarray]]


def make_batches(examples: Examples, groups: np.ndarray) -> Batches:
    """Batches that never mix rows with different `groups` [examples, ...]."""
    batches = []
    for group in np.unique(groups, axis=0):
        rows = np.flatnonzero((groups == group).all(axis=1))
        for start in range(0, len(rows), BATCH_SIZE):
            batches.append(examples.batch(rows[start : start + BATCH_SIZE]))
    return batches


def rate(run: Callable[[Batch, np.ndarray], object], batches: Batches, seconds: float) -> float:
    """Questions a second, once a first pass has traced and compiled everything."""

    def one_pass() -> None:
        for batch, answers in batches:
            run(batch, answers)

    one_pass()
    return sum(len(answers) for _, answers in batches) / median_seconds(one_pass, seconds)


def median_seconds(run: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    while not times or sum(times) < seconds:
        times.append(timeit.timeit(run, number=1))
    return statistics.median(times)


def main() -> None:
    require(FLAGS, "texts")
    runtime.start_tensorflow()
    from benchmarks import baseline, workload
    from glt_tf.models.backends import make_backend
    from glt_tf.training.optimizer import Optimizer

    examples, vocabulary = workload.make_examples(
        workload.read_texts(Path(FLAGS.texts), FLAGS.count)
    )
    # The baseline gets its batches sorted into length buckets. The others take them as they come.
    bucketed = make_batches(examples, baseline.sentence_buckets(examples.tokens))
    mixed = make_batches(examples, np.zeros((len(examples), 1)))

    def measure(name: str, hidden_size: int) -> tuple[float, float]:
        model = workload.make_model(vocabulary, hidden_size)
        backend = (
            baseline.BaselineBackend(model) if name == "baseline" else make_backend(model, name)
        )
        optimizer = Optimizer(
            model.trainable_variables,
            weight_decay=0.1,
            clip_norm=1,
            beta_2=0.98,
            average_decay=0.999,
        )

        def train(batch: Batch, answers: np.ndarray) -> None:
            # A full update at rate 0: every pass does the same work on the same weights.
            optimizer.apply(backend.gradients(batch, answers, Regularizers(), 0)[1], 0.0)

        batches = bucketed if name == "baseline" else mixed
        predicting = rate(lambda batch, _: backend.logits(batch), batches, FLAGS.seconds)
        return rate(train, batches, FLAGS.seconds), predicting

    print(f"{len(examples):,} questions of {examples.lengths.mean():.1f} tokens on average\n")
    print("| H | Backend | Training, questions/s | Ratio | Prediction, questions/s | Ratio |")
    print("|---|---|---|---|---|---|")
    rates = {}
    for name in ("baseline", *FLAGS.backends):
        for hidden_size in map(int, FLAGS.hidden_sizes):
            rates[name, hidden_size] = measure(name, hidden_size)
            pairs = zip(rates[name, hidden_size], rates["baseline", hidden_size], strict=True)
            cells = " | ".join(f"{own:,.0f} | {own / base:.1f}" for own, base in pairs)
            print(f"| {hidden_size} | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
