"""Writes a SavedModel, complete or not at all."""

import dataclasses
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import filelock
import numpy as np

from glt_tf.core.errors import InputError
from glt_tf.core.files import PARTIAL_PREFIX, naming_a_full_disk
from glt_tf.data import runner
from glt_tf.data.detector import (
    BUNDLED_DETECTOR,
    GLOSSARY_FILE,
    Detector,
    open_detector,
    open_photo_detector,
)
from glt_tf.data.objects import LABELLED, PHOTOGRAPH
from glt_tf.data.probes import MAX_FOCUS
from glt_tf.exporting.settings import ExportSettings
from glt_tf.exporting.versions import DETECTOR_FOLDER, MODEL_FOLDER, WARMUP_FILE, list_versions
from glt_tf.models import saved

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

_GRAPH_FILE = "saved_model.pb"
# The signature that each of a served module's functions becomes, if the module has it.
_SIGNATURES = {
    "answer": runner.DEFAULT_SIGNATURE,
    "explain": runner.EXPLAIN_SIGNATURE,
    "probe": runner.PROBE_SIGNATURE,
    "trace": runner.TRACE_SIGNATURE,
    "see": runner.SEE_SIGNATURE,
    "detect": runner.DETECT_SIGNATURE,
    "from_image": "from_image",
}


class _Export(NamedTuple):
    spec: saved.ModelSpec
    model: "keras.Model"
    module: "tf.Module"
    signatures: Mapping[str, Any]  # each a `tf.function`
    own_detector: Detector | None


def export(
    model: str | Path, export_dir: str | Path, settings: ExportSettings = ExportSettings()
) -> Path:
    """Writes a model as the next numbered version in a folder that a server watches.

    Args:
        model: A run folder, a .keras file or a bundled model's name.
        export_dir: The folder that holds the versions 1, 2, ...
        settings: The choices that `glt export` has flags for.

    Returns:
        The new version's folder.

    Example:
        glt_tf.export_model("clevr", "runs/export")
    """
    path, base = saved.find_model(model), Path(export_dir).expanduser()
    spec = saved.ModelSpec.read(path)
    if base.is_file():
        raise InputError(f"{base}: is a file, not a folder")
    if (base / _GRAPH_FILE).exists():
        raise InputError(f"{base}: is a version itself; name the folder that holds the versions")
    detector = _choose_detector(spec, lambda: loaded, settings)
    loaded = saved.load_model(spec, path)
    prepared = _prepare(spec, loaded, detector, settings)
    base.mkdir(parents=True, exist_ok=True)
    # Exports to one folder take turns, so whatever is half written was left by a killed one.
    with filelock.FileLock(base / ".lock"):
        for left in base.glob(f"{PARTIAL_PREFIX}*"):
            shutil.rmtree(left, ignore_errors=True)
        return _write(prepared, base / str(max(list_versions(base), default=0) + 1))


def export_keras_model(
    model: "keras.Model", description: object, folder: Path, **options: Any
) -> Path:
    """What `model.export` does. It replaces an earlier export in `folder`, and nothing else."""
    spec, settings = saved.ModelSpec.from_json(description, model.name), ExportSettings(**options)
    holds_files = folder.is_file() or any(folder.glob("*"))
    if holds_files and not (folder / _GRAPH_FILE).is_file():
        raise InputError(f"{folder}: holds something else; choose another folder")
    prepared = _prepare(spec, model, _choose_detector(spec, lambda: model, settings), settings)
    folder.parent.mkdir(parents=True, exist_ok=True)
    return _write(prepared, folder)


def _prepare(
    spec: saved.ModelSpec, model: "keras.Model", detector: Any, settings: ExportSettings
) -> _Export:
    from glt_tf.exporting.pictures import ServedDetector
    from glt_tf.exporting.signatures import ServedGLT, is_standard

    module = spec.task.served(model, spec)
    if settings.jit_compile and not is_standard(model):
        raise InputError("jit_compile is for a GLT whose chart alone reads the words")
    if settings.jit_compile and hasattr(module, "probe"):
        raise InputError("jit_compile needs scenes of a few fixed sizes")
    if module is None:
        size = settings.explain_words, settings.explain_objects
        module = ServedGLT(model, spec.vocabulary, settings.jit_compile, size, settings.prune)
    if spec.object_kind == PHOTOGRAPH:  # Its towers are variables of the export.
        module.describe = detector.text_towers.describe
        towers = [detector.text_towers, *([detector.image_towers] if settings.from_image else [])]
        module.towers = [variable for own in towers for variable in own.variables]
    has_pictures = detector and settings.from_image
    module.pictures = has_pictures and ServedDetector(detector, spec.object_kind, module.answer)
    module.about = _describing(spec)
    signatures = {
        signature: getattr(holder, name)
        for holder in (module, module.pictures)
        for name, signature in _SIGNATURES.items()
        if hasattr(holder, name)
    }
    signatures[runner.ABOUT_SIGNATURE] = module.about
    is_own = settings.detector and spec.object_kind != PHOTOGRAPH
    return _Export(spec, model, module, signatures, detector if is_own else None)


def _describing(spec: saved.ModelSpec) -> Callable[..., Any]:
    """A signature that gives the model's `Scope` as JSON, once for each row of any text."""
    import tensorflow as tf

    scope = json.dumps(dataclasses.asdict(spec.scope))
    inputs = [tf.TensorSpec([None], tf.string, "question")]
    return tf.function(
        lambda question: {"about": tf.fill(tf.shape(question), scope)}, inputs, autograph=False
    )


def _choose_detector(
    spec: saved.ModelSpec, model: Callable[[], "keras.Model"], settings: ExportSettings
) -> Any:
    if spec.object_kind == PHOTOGRAPH:
        return open_photo_detector(settings.detector or BUNDLED_DETECTOR, lambda: model().names())
    if not (settings.from_image and (spec.object_size or settings.detector)):
        return None
    detector = open_detector(settings.detector or BUNDLED_DETECTOR, spec.object_kind)
    if spec.object_kind == LABELLED:
        return detector
    if settings.detector:
        spec.check_objects(detector.size(spec.object_kind), settings.detector)
    return detector if detector.size(spec.object_kind) == spec.object_size else None


def _write(export: _Export, folder: Path) -> Path:
    """A server ignores names that are not numbers, and would load a half-written one that is."""
    import tensorflow as tf

    with (
        naming_a_full_disk(folder.parent),
        tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=folder.parent) as scratch,
    ):
        partial = Path(scratch, "new")
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(export.module, str(partial), export.signatures, options)
        (partial / MODEL_FOLDER).mkdir(parents=True)
        export.spec.save(partial / MODEL_FOLDER)
        saved.save_weights(export.model, partial / MODEL_FOLDER)
        _write_warmup(partial / WARMUP_FILE, export)
        if detector := export.own_detector:
            (partial / DETECTOR_FOLDER).mkdir()
            for file in (*detector.folder.glob("detector.*"), *detector.folder.glob(GLOSSARY_FILE)):
                shutil.copyfile(file, partial / DETECTOR_FOLDER / file.name)
        for path in filter(Path.is_file, partial.rglob("*")):
            with path.open("rb+") as written:
                os.fsync(written.fileno())
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        return partial.rename(folder)


def _write_warmup(path: Path, export: _Export) -> None:
    """One request of two rows for each signature that answers."""
    import tensorflow as tf
    from tensorflow_serving.apis import prediction_log_pb2

    samples = {
        **export.spec.task.sample_request(export.spec),
        "focus": np.zeros((2, MAX_FOCUS, 2), np.int32),
        "image_bytes": [tf.io.encode_png(tf.zeros([2, 3, 3], tf.uint8)).numpy()] * 2,
    }
    with tf.io.TFRecordWriter(str(path)) as writer:
        for signature, function in export.signatures.items():
            if signature == runner.ABOUT_SIGNATURE:
                continue
            log = prediction_log_pb2.PredictionLog()
            request = log.predict_log.request
            request.model_spec.signature_name = signature
            for name in _input_names(function):
                request.inputs[name].CopyFrom(tf.make_tensor_proto(samples[name]))
            writer.write(log.SerializeToString())


def _input_names(function: Any) -> list[str]:
    """Of a `tf.function` with an input signature."""
    import tensorflow as tf

    specs = tf.nest.flatten(function.get_concrete_function().structured_input_signature)
    return [spec.name for spec in specs]
