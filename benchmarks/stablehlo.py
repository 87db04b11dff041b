"""Times the training steps that `benchmarks.xla --stablehlo=DIR` wrote, on JAX's first device.

    python benchmarks/stablehlo.py DIR

It needs JAX and NumPy alone, so it runs on a machine without TensorFlow or this library.
A step is the forward and backward pass. It leaves out the optimiser, and copying the batch.
The errors are relative to what TensorFlow computed, where that was saved.
"""

import argparse
import statistics
import time
import timeit
from pathlib import Path

import jax
import jax.extend
import numpy as np

STEPS = 20


def measure(program: Path) -> list[str]:
    """The cells of one row of the table."""
    saved, weights = np.load(program.with_suffix(".npz")), np.load(program.parent / "weights.npz")
    inputs = [saved[name] for name in saved if name.startswith("arr_")]
    arguments = jax.device_put(inputs + [weights[name] for name in saved["weights"]])

    backend, start = jax.extend.backend.get_backend(), time.perf_counter()
    options = jax.extend.backend.get_compile_options(num_replicas=1, num_partitions=1)
    step = backend.compile_and_load(program.read_text(), jax.devices()[:1], options)
    compiling = time.perf_counter() - start

    def run() -> list[jax.Array]:
        return list(jax.block_until_ready(step.execute(arguments)))

    logits, gradient = jax.device_get(run())
    errors = "", ""
    if "logits" in saved:  # with every 16th entry of the gradient
        errors = _error(logits, saved["logits"]), _error(gradient[::16], saved["gradient"])
    seconds = statistics.median(timeit.repeat(run, number=1, repeat=STEPS))
    sizes = step.get_compiled_memory_stats()
    memory = sizes.argument_size_in_bytes + sizes.output_size_in_bytes + sizes.temp_size_in_bytes
    questions = np.count_nonzero(inputs[0].any(axis=(1, 2)))
    costs = f"{1000 * seconds:.1f}", f"{memory / 2**30:.2f}", f"{compiling:.0f}"
    return [program.stem, str(questions), *costs, *errors]


def _error(result: np.ndarray, expected: np.ndarray) -> str:
    return f"{np.linalg.norm(result - expected) / np.linalg.norm(expected):.1e}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    found = parser.parse_args().folder.glob("plan_*.mlir")
    programs = sorted(found, key=lambda path: int(path.stem.removeprefix("plan_")))
    if not programs:
        parser.error("the folder has no plan_*.mlir")
    print(f"{jax.devices()[0].device_kind}, JAX {jax.__version__}\n")
    print("| Plan | Questions | Step, ms | Memory, GiB | Compiling, s | Logits' error", end="")
    print(" | Gradient's error |\n" + "|---" * 7 + "|")
    for program in programs:
        print("|", " | ".join(measure(program)), "|", flush=True)


if __name__ == "__main__":
    main()
