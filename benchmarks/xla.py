"""Prints the padding and the memory of the XLA training step. It needs no GPU.

    python -m benchmarks.xla --flagfile=configs/paper.flags --texts=question_texts.txt

It takes `glt_tf.train`'s flags. Memory is from XLA's buffer assignment for this machine's device.
Each plan takes minutes to compile, so by default only the largest is.
"""

from pathlib import Path
from typing import Any

import numpy as np
from absl import flags

from benchmarks import workload
from glt_tf.chart.plans import Plan, Planner, real_splits
from glt_tf.commands import running, train
from glt_tf.commands.options import require
from glt_tf.core import runtime
from glt_tf.data.batch import Batch
from glt_tf.models.config import GLTConfig
from glt_tf.training.settings import TrainSettings

FLAGS = flags.FlagValues()
FLAGS.append_flag_values(train.FLAGS)
flags.DEFINE_string("texts", None, "Real questions, one on each line.", FLAGS)
flags.DEFINE_integer("batches", 2000, "How many random batches of them to plan.", 1, None, FLAGS)
flags.DEFINE_integer("compile", 1, "How many plans to compile, largest first.", 0, None, FLAGS)
flags.DEFINE_string("stablehlo", None, "A folder for the compiled steps as StableHLO.", FLAGS)


def main() -> None:
    require(FLAGS, "texts")
    runtime.start_tensorflow()
    from glt_tf.models.graph_backend import GraphBackend

    config, settings = train.from_flags(GLTConfig), train.from_flags(TrainSettings)
    examples, vocabulary = workload.make_examples(workload.read_texts(Path(FLAGS.texts), 10**6))
    backend = GraphBackend(workload.make_model(vocabulary, config), True, FLAGS.mixed_precision)
    step = backend.train_step(settings.regularizers_at(0))

    rng, size = np.random.default_rng(0), settings.batch_size
    drawn = (rng.integers(len(examples), size=size) for _ in range(FLAGS.batches))
    samples: dict[Plan, Batch] = {}
    padding = [_padding(backend.planner, examples.batch(rows)[0], samples) for rows in drawn]
    print(f"Splits computed, over real ones: mean {np.mean(padding):.2f}, most {max(padding):.2f}")
    longest = np.argsort(np.count_nonzero(examples.tokens, axis=2).max(axis=1))[-size:]
    worst = _padding(backend.planner, examples.batch(longest)[0], samples)
    print(f"For a batch of the {size} longest questions: {worst:.2f}\n")

    print("| Plan | Rows | Sentences | Words | Splits | Memory, GiB |\n|---|---|---|---|---|---|")
    for index, plan in enumerate(sorted(samples, key=lambda plan: -plan.numbers(1))):
        part, memory = samples[plan], ""
        if index < FLAGS.compile:
            shares = np.full(plan.rows, 1 / size, np.float32)
            more = np.zeros(plan.rows, np.int32), shares, np.zeros(2, np.int32)
            compiled = step.experimental_get_compiler_ir(*part, *more, plan=plan)
            memory = f"{_bytes(compiled) / 2**30:.2f}"
            if FLAGS.stablehlo:
                path = Path(FLAGS.stablehlo, f"plan_{index}.mlir")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(compiled(stage="stablehlo"))
        cells = index, *part.tokens.shape, f"{plan.splits:,}", memory
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def _padding(planner: Planner, batch: Batch, samples: dict[Plan, Batch]) -> float:
    """Also adds a padded part to `samples` for each new plan."""
    parts = list(planner.parts(batch))
    samples |= {plan: plan.pad(batch.take(rows)) for rows, plan in parts if plan not in samples}
    return sum(plan.splits for _, plan in parts) / real_splits(batch)


def _bytes(compiled: Any) -> int:
    """Of every buffer: arguments, results and temporaries."""
    from tensorflow.compiler.xla.service import hlo_pb2

    proto = hlo_pb2.HloProto.FromString(compiled(stage="optimized_hlo_proto_serialized"))
    return sum(buffer.size for buffer in proto.buffer_assignment.buffer_allocations)


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
