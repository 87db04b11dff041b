"""Times every backend and export, beside an earlier release and its baseline.

    python -m benchmarks.backends --texts=question_texts.txt

Each pass is run once before it is timed, so tracing and compiling are not counted.
"""

from pathlib import Path

from absl import flags

from benchmarks import timing, workload
from glt_tf.commands import running
from glt_tf.commands.options import require

FLAGS = flags.FlagValues()
flags.DEFINE_string("texts", None, "Real questions, one on each line.", FLAGS)
flags.DEFINE_integer("count", 1024, "How many of them to use.", 1, None, FLAGS)
flags.DEFINE_list("hidden_sizes", ["64", "400"], "The values of H.", FLAGS)
flags.DEFINE_list("backends", ["kernel", "graph", "xla"], "Timed after the baseline.", FLAGS)
flags.DEFINE_bool("exports", True, "Also time exported models, and answers with trees.", FLAGS)
flags.DEFINE_string("release", timing.RELEASE, "The commit to compare with.", FLAGS)
flags.DEFINE_float("seconds", 3, "Passes are repeated for this long.", 0, None, FLAGS)


def export_cases(texts: list[str]) -> dict[str, tuple]:
    few, default = texts[: len(texts) // 8], "serving_default"
    return {
        "Export, requests of 256": ("export", texts, "clevr", default, 256, False),
        "Export, single questions": ("export", few, "clevr", default, 1, False),
        "Export, `explain`": ("export", few, "clevr", "explain", 32, False),
        "Export, `probe`": ("export", few, "clevr", "probe", 8, False),
        "Export with XLA": ("export", texts, "clevr", default, 256, True),
        "Export of `arithmetic`": ("export", texts, "arithmetic", default, 256, False),
        "Export of `babi`": ("export", texts, "babi", default, 256, False),
        "`answer` with its tree": ("answer", few[:32], True),
        "`answer` without": ("answer", few[:32], False),
    }


def main() -> None:
    require(FLAGS, "texts")
    texts = workload.read_texts(Path(FLAGS.texts), FLAGS.count)
    print(f"| Work | Questions/s | In {FLAGS.release} | Ratio | Against the baseline |")
    print("|---|---|---|---|---|")
    with timing.workers(FLAGS.release) as (plain, *team):

        def report(title: str, case: tuple, baseline: tuple | None = None) -> None:
            cases = dict.fromkeys(team, case) | ({plain: baseline} if baseline else {})
            old, new, *slowest = timing.median_rates(cases, FLAGS.seconds)
            gain = f"{new / slowest[0]:.1f}" if baseline else ""
            print(f"| {title} | {new:,.0f} | {old:,.0f} | {new / old:.2f} | {gain} |", flush=True)

        for size in map(int, FLAGS.hidden_sizes):
            for training, work in ((True, "training"), (False, "prediction")):
                baseline = "backend", texts, "baseline", size, training
                for name in FLAGS.backends:
                    case = "backend", texts, name, size, training
                    report(f"`{name}`, H = {size}, {work}", case, baseline)
        for title, case in export_cases(texts).items() if FLAGS.exports else ():
            report(title, case)


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
