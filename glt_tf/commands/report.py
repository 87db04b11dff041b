"""Gathers run folders into one table of means and spreads, and plots their curves.

    python -m glt_tf.report --runs=runs --output_dir=runs/report

Runs that differ only in their seed share a row. Each file that `evaluate --report` wrote into a
run's folder, or into a folder within it, gives a column.
"""

from pathlib import Path

from absl import flags

from glt_tf.commands.options import require

FLAGS = flags.FlagValues()
flags.DEFINE_list("runs", [], "Run folders, or folders that hold them.", FLAGS)
flags.DEFINE_string("output_dir", None, "Gets the table and the plots.", FLAGS)


def main() -> None:
    from glt_tf.evaluation import plots, runs, tables

    require(FLAGS, "runs")
    groups = runs.gather(Path(given).expanduser() for given in FLAGS.runs)
    print(tables.as_markdown(groups))
    if FLAGS.output_dir:
        folder = Path(FLAGS.output_dir).expanduser()
        for path in (*tables.write(groups, folder), *plots.write(groups, folder)):
            print(path)
