"""Prints the padding and the memory of the XLA training step. It needs no GPU.

    python -m benchmarks.xla --flagfile=configs/paper.flags --texts=question_texts.txt

It takes `glt_tf.train`'s flags. Memory is from XLA's buffer assignment for this machine's device.
Each plan takes minutes to compile, so by default only the largest is. `--stablehlo` writes every
plan's step for `benchmarks/stablehlo.py`, and with the compiled ones what they compute here.
"""

import collections
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags

from benchmarks import workload
from glt_tf.chart.plans import Plan, Planner, real_splits
from glt_tf.commands import running, train
from glt_tf.commands.fields import from_flags
from glt_tf.commands.options import require
from glt_tf.core import runtime
from glt_tf.core.errors import InputError
from glt_tf.data.batch import Batch
from glt_tf.models.config import GLTConfig
from glt_tf.training.schedule import phases
from glt_tf.training.settings import TrainSettings

FLAGS = flags.FlagValues()
FLAGS.append_flag_values(train.FLAGS)
flags.DEFINE_string("texts", None, "Real questions, one on each line.", FLAGS)
flags.DEFINE_integer("batches", 2000, "How many random batches of them to plan.", 1, None, FLAGS)
flags.DEFINE_integer("compile", 1, "How many plans to compile, largest first.", 0, None, FLAGS)
flags.DEFINE_string("stablehlo", None, "A folder for the steps as StableHLO, with inputs.", FLAGS)


def main() -> None:
    require(FLAGS, "texts")
    if FLAGS.stablehlo and any(Path(FLAGS.stablehlo).glob("plan_*")):
        raise InputError(f"{FLAGS.stablehlo} already holds plans; choose another folder")
    runtime.start_tensorflow()
    from glt_tf.models.graph_backend import GraphBackend

    config, settings = from_flags(train.FLAGS, GLTConfig), from_flags(train.FLAGS, TrainSettings)
    examples, vocabulary = workload.make_examples(workload.read_texts(Path(FLAGS.texts), 10**6))
    model = workload.make_model(vocabulary, config)
    backend = GraphBackend(model, True, FLAGS.mixed_precision)
    step = backend.train_step(phases(settings)[0].regularizers(0))

    rng, size = np.random.default_rng(0), settings.batch_size
    drawn = (rng.integers(len(examples), size=size) for _ in range(FLAGS.batches))
    samples: dict[Plan, list[Batch]] = collections.defaultdict(list)
    padding = [_padding(backend.planner, examples.batch(rows)[0], samples) for rows in drawn]
    print(f"Splits computed, over real ones: mean {np.mean(padding):.2f}, most {max(padding):.2f}")
    longest = np.argsort(np.count_nonzero(examples.tokens, axis=2).max(axis=1))[-size:]
    worst = _padding(backend.planner, examples.batch(longest)[0], samples)
    print(f"For a batch of the {size} longest questions: {worst:.2f}\n")

    if FLAGS.stablehlo:
        Path(FLAGS.stablehlo).mkdir(parents=True, exist_ok=True)
        weights: dict[str, Any] = {str(i): each.numpy() for i, each in enumerate(model.weights)}
        np.savez(Path(FLAGS.stablehlo, "weights.npz"), **weights)
    print("| Plan | Uses | Rows | Sentences | Words | Splits | Memory, GiB |\n" + "|---" * 7 + "|")
    for index, plan in enumerate(sorted(samples, key=lambda plan: -plan.numbers(1))):
        part, memory = plan.pad(samples[plan][0]), ""
        shares = part.tokens.any(axis=(1, 2)) / np.float32(size)
        inputs = [*part, np.zeros(plan.rows, np.int32), np.asarray(shares), np.zeros(2, np.int32)]
        if index < FLAGS.compile:
            memory = f"{_bytes(step.experimental_get_compiler_ir(*inputs, plan=plan)) / 2**30:.2f}"
        if FLAGS.stablehlo:
            path = Path(FLAGS.stablehlo, f"plan_{index}.mlir")
            _write(path, model, step, inputs, plan, with_results=index < FLAGS.compile)
        cells = index, len(samples[plan]), *part.tokens.shape, f"{plan.splits:,}", memory
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def _padding(planner: Planner, batch: Batch, samples: dict[Plan, list[Batch]]) -> float:
    """Also adds each of the batch's parts to its plan's `samples`."""
    parts = list(planner.parts(batch))
    for rows, plan in parts:
        samples[plan].append(batch.take(rows))
    return sum(plan.splits for _, plan in parts) / real_splits(batch)


def _write(
    path: Path, model: Any, step: Any, inputs: list[np.ndarray], plan: Plan, with_results: bool
) -> None:
    """The program, and beside it its arguments: `inputs`, then the weights that it names."""
    program = step.experimental_get_compiler_ir(*inputs, plan=plan)(stage="stablehlo")
    # StableHLO has no copy, and JAX 0.11 refuses XLA's. Converting to the same type does as well.
    path.write_text(program.replace("= mhlo.copy ", "= stablehlo.convert "))
    names = {id(weight.value.handle): str(i) for i, weight in enumerate(model.weights)}
    captured = step.get_concrete_function(*inputs, plan=plan).captured_inputs
    more: dict[str, Any] = {"weights": [names[id(handle)] for handle in captured]}
    if with_results:
        logits, gradient = step(*inputs, plan=plan)
        more |= {"logits": logits, "gradient": gradient[::16]}
    np.savez_compressed(path.with_suffix(".npz"), *inputs, **more)


def _bytes(compiled: Any) -> int:
    """Of every buffer: arguments, results and temporaries."""
    from tensorflow.compiler.xla.service import hlo_pb2

    proto = hlo_pb2.HloProto.FromString(compiled(stage="optimized_hlo_proto_serialized"))
    return sum(buffer.size for buffer in proto.buffer_assignment.buffer_allocations)


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
