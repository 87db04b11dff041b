"""Makes a loaded version's `:ask` ready, so that no caller waits for it or finds it incomplete."""

import io

from PIL import Image

from glt_tf.core.errors import InputError
from glt_tf.data.runner import ABOUT_SIGNATURE, SEE_SIGNATURE
from glt_tf.exporting.versions import MODEL_FOLDER, WARMUP_FILE
from glt_tf.models.saved import DESCRIPTION_FILE, WEIGHTS_FILE
from serving.errors import Code, ServingError
from serving.local.asked import Asked
from serving.local.asking import Asker
from serving.local.servable import Servable

_CUBE = {"size": "large", "material": "metal", "shape": "cube", "3d_coords": [0, 0, 0]}
_COLORS, _CUBE_QUESTION = ("red", "blue"), "What color is the cube?"
_LABELLED = {"objects": [{"name": "cube", "attributes": [color]} for color in _COLORS]}
_CLEVR = {"objects": [_CUBE | {"color": color} for color in _COLORS]}
# By what a model takes. Two cubes make it ask back, which has a graph of its own.
_SAMPLES = {
    "labelled": Asked(_CUBE_QUESTION, _LABELLED, feedback=("red",), ask_back=True),
    "clevr": Asked(_CUBE_QUESTION, _CLEVR, feedback=("red",), ask_back=True),
    "story": Asked("Where is Mary?", story="Mary went to the garden."),
    "nothing": Asked("2 + 3"),
}
_REPEATS = 16  # A model traces its graphs only after its first few answers.


def finish(servable: Servable, asker: Asker, warm_up: bool = True) -> None:
    """Raises if a file has yet to arrive, or if the copy of the model cannot be loaded."""
    if ABOUT_SIGNATURE not in servable.signatures:  # The first exports have no such copy.
        return
    for path in (WARMUP_FILE, MODEL_FOLDER / DESCRIPTION_FILE, MODEL_FOLDER / WEIGHTS_FILE):
        if not (servable.folder / path).is_file():
            raise InputError(f"{path} is missing")
    if not warm_up:
        return
    for sample in _samples(servable, asker):
        try:
            asker.ask(sample)
        except (InputError, ServingError) as error:  # A model may refuse the samples' words.
            if isinstance(error, ServingError) and error.code == Code.INTERNAL:
                raise


def _samples(servable: Servable, asker: Asker) -> list[Asked]:
    samples = [_SAMPLES[kind] for kind in asker.takes if kind in _SAMPLES][:1] * _REPEATS
    if SEE_SIGNATURE in servable.signatures:
        Image.new("RGB", (64, 64)).save(picture := io.BytesIO(), "PNG")
        samples.append(Asked(_CUBE_QUESTION, image=picture.getvalue()))
    return samples
