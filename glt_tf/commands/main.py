"""`glt COMMAND`, which is `python -m` with that command's module."""

import runpy
import sys

import glt_tf

# By name, as the other packages import this one.
COMMANDS = {
    "ask": ("glt_tf.ask", "Answer a question, and show the reasoning."),
    "predict": ("glt_tf.predict", "Answer a file of questions."),
    "evaluate": ("glt_tf.evaluate", "Score a model."),
    "train": ("glt_tf.train", "Train a model, or resume."),
    "generate": ("glt_tf.generate", "Write generated questions."),
    "report": ("glt_tf.report", "Gather runs into a table and plots."),
    "export": ("glt_tf.export", "Write a SavedModel."),
    "serve": ("serving.server", "Serve exported models, or a playground."),
    "client": ("serving.client", "Ask a served model."),
    "detector fetch": ("object_detection.fetch", "Download the detector for photographs."),
    "detector render": ("object_detection.render", "Render pictures of scenes."),
    "detector train": ("object_detection.train", "Train a detector."),
    "detector evaluate": ("object_detection.evaluate", "Score a detector."),
    "detector extract": ("object_detection.extract", "Write the objects in pictures to a file."),
}


def main() -> None:
    words = sys.argv[1:]
    length = 2 if words[:1] == ["detector"] else 1  # of the command's name
    name, arguments = " ".join(words[:length]), words[length:]
    if name in COMMANDS:
        sys.argv[1:] = arguments
        runpy.run_module(COMMANDS[name][0], run_name="__main__")
    elif name == "--version":
        print(f"glt {glt_tf.__version__}")
    elif len(words) < length or words[length - 1] in ("-h", "--help", "help"):
        print("Usage: glt COMMAND [--flag=value ...]. glt COMMAND --help lists the flags.\n")
        print("\n".join(f"  {name:<19}{summary}" for name, (_, summary) in COMMANDS.items()))
    else:
        print(f"error: {name!r} is not a command; see glt --help", file=sys.stderr)
        sys.exit(2)
