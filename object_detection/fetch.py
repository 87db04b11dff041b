"""Downloads the weights of the detector for photographs, unless they are there already.

python -m object_detection.fetch [--output_dir=DIR]
"""

from absl import flags

from glt_tf.commands import running
from glt_tf.core.files import user_path
from object_detection.photos import weights

FLAGS = flags.FlagValues()
flags.DEFINE_string(
    "output_dir", None, "A folder to give as --detector. By default Hugging Face's cache.", FLAGS
)


def main() -> None:
    print(*weights.fetch(user_path(FLAGS.output_dir)), sep="\n")


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
