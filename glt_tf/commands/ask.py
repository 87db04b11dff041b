"""Answers a question about a scene or a story, or asks back, and shows its reasoning.

    python -m glt_tf.ask --scenes=FILE [--scene=ID] --question="What is the red forklift carrying?"
    python -m glt_tf.ask --image=scene.png --question="What color is the cube?" [--html=why.html]
    python -m glt_tf.ask --story=story.txt --question="Where is he?" [--feedback=John]
    python -m glt_tf.ask --question="2 + 3 * 4"

Without --question it prompts for questions, or reads them from standard input.
"""

from absl import flags

from glt_tf.answering.choosing import Chooser
from glt_tf.commands.conversation import converse
from glt_tf.commands.options import define_dialogue_flags, define_model_flags

FLAGS = flags.FlagValues()
define_model_flags(FLAGS)
define_dialogue_flags(FLAGS)
flags.DEFINE_string("html", None, "Write the explanation to this page, or .svg figure.", FLAGS)


def main() -> None:
    converse(FLAGS, Chooser(FLAGS.model, detector=FLAGS.detector), FLAGS.html)
