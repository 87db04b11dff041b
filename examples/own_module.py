"""From a module of your own to a served model, with no flags.

python examples/own_module.py [FOLDER [STEPS]]
"""

import socket
import subprocess
import sys
from pathlib import Path

import difference  # noqa: F401  # Importing it registers DIFFERENCE.
import keras

import glt_tf
import serving

EXAMPLES = Path(__file__).parent
QUESTION, PICTURE = "What color is the cylinder?", EXAMPLES / "images" / "scene_0.png"


def train(folder, steps):
    data = glt_tf.load_data(glt_tf.DataSettings(validation_size=900))
    config = glt_tf.GLTConfig(modules=(*glt_tf.MODULES, "DIFFERENCE"), position_size=2)
    model = glt_tf.build_model(config, data)
    model.compile(
        optimizer=keras.optimizers.AdamW(3e-3, weight_decay=0.1, global_clipnorm=1.0),
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
    )
    # A model learns its first words from short questions.
    model.fit(glt_tf.training_set(data, max_words=7), steps_per_epoch=steps, shuffle=False)
    return glt_tf.save_model(model, data, folder)


def ask_a_server(base):
    """The server needs no plugin: the module is in the exported graph."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = [f"--model_base_path={base}", f"--port={port}", "--rest_api_port=0"]
    with subprocess.Popen([sys.executable, "-m", "serving.server", *flags]) as server:
        try:
            with serving.Client(f"127.0.0.1:{port}", "default", retries=30) as client:
                return client.answer(QUESTION, PICTURE)
        finally:
            server.terminate()


def main(folder="runs/own_module", steps=1000):
    keras.utils.set_random_seed(0)
    saved = train(Path(folder, "model"), int(steps))

    model = glt_tf.load(saved)
    report = glt_tf.evaluate_model(model, EXAMPLES / "questions.jsonl", EXAMPLES / "scenes.json")
    print(f"Accuracy on the example questions: {report['accuracy']:.0%}")
    answer = model.answer(QUESTION, PICTURE)  # In a notebook, this displays with its tree.
    print(f"Local answer: {answer.answer}\n{answer.tree.draw()}")

    version = glt_tf.export_model(saved, Path(folder, "export"))
    print(f"Served answer: {ask_a_server(version.parent).answer}")


if __name__ == "__main__":
    main(*sys.argv[1:])
