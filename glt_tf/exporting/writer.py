"""Writes the next numbered version of a SavedModel, complete or not at all."""

import dataclasses
import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from glt_tf.core.detection import BUNDLED_DETECTOR, GLOSSARY_FILE, Detector, open_detector
from glt_tf.core.errors import InputError
from glt_tf.core.files import PARTIAL_PREFIX, naming_a_full_disk
from glt_tf.data.objects import LABELLED
from glt_tf.data.probes import MAX_FOCUS
from glt_tf.exporting.settings import (
    ABOUT_SIGNATURE,
    DEFAULT_SIGNATURE,
    DETECT_SIGNATURE,
    PROBE_SIGNATURE,
    SEE_SIGNATURE,
    ExportSettings,
)
from glt_tf.exporting.versions import DETECTOR_FOLDER, MODEL_FOLDER, WARMUP_FILE, list_versions
from glt_tf.models import saved


def export(
    model: str | Path, export_dir: str | Path, settings: ExportSettings = ExportSettings()
) -> Path:
    """Exports a run folder or a bundled model, and returns the new version's folder."""
    folder, base = saved.find_model(model), Path(export_dir).expanduser()
    spec = saved.ModelSpec.read(folder)
    if base.is_file():
        raise InputError(f"{base}: is a file, not a folder")
    if (base / "saved_model.pb").exists():
        raise InputError(f"{base}: is a version itself; name the folder that holds the versions")
    detector = _choose_detector(spec, settings)
    keras_model = saved.load_model(spec, folder)
    import tensorflow as tf

    from glt_tf.exporting.pictures import ServedDetector
    from glt_tf.exporting.signatures import ServedGLT, is_standard

    if settings.jit_compile and not is_standard(keras_model):
        raise InputError(f"{model}: jit_compile is for a GLT whose chart alone reads the words")
    module = spec.task.served(keras_model, spec)
    if settings.jit_compile and hasattr(module, "probe"):
        raise InputError(f"{model}: jit_compile needs scenes of a few fixed sizes")
    base.mkdir(parents=True, exist_ok=True)
    if module is None:
        size = settings.explain_words, settings.explain_objects
        module = ServedGLT(keras_model, spec.vocabulary, settings.jit_compile, size, settings.prune)
    signatures, sample = {DEFAULT_SIGNATURE: module.answer}, spec.task.sample_request(spec)
    requests = {DEFAULT_SIGNATURE: sample}
    if hasattr(module, "explain"):
        signatures |= {"explain": module.explain, PROBE_SIGNATURE: module.probe}
        focus = {"focus": np.zeros((2, MAX_FOCUS, 2), np.int32)}
        requests |= {"explain": sample, PROBE_SIGNATURE: sample | focus}
    elif hasattr(module, "probe"):
        signatures[PROBE_SIGNATURE], requests[PROBE_SIGNATURE] = module.probe, sample
    if detector:
        module.pictures = ServedDetector(detector, spec.object_kind, module.answer)
        pictures = {"image_bytes": [tf.io.encode_png(tf.zeros([2, 3, 3], tf.uint8)).numpy()] * 2}
        signatures[SEE_SIGNATURE], requests[SEE_SIGNATURE] = module.pictures.see, pictures
        if spec.object_kind != LABELLED:  # whose client matches the question to the scene
            signatures[DETECT_SIGNATURE] = module.pictures.detect
            signatures["from_image"] = module.pictures.from_image
            questions = {"question": sample["question"]}
            requests |= {DETECT_SIGNATURE: pictures, "from_image": pictures | questions}
    module.about = _describing(spec)
    signatures[ABOUT_SIGNATURE] = module.about
    copies = {MODEL_FOLDER / x: folder / x for x in (saved.DESCRIPTION_FILE, saved.WEIGHTS_FILE)}
    if detector and settings.detector:
        files = (x for name in ("detector.*", GLOSSARY_FILE) for x in detector.folder.glob(name))
        copies |= {DETECTOR_FOLDER / x.name: x for x in files}
    return _write_version(base, module, signatures, requests, copies)


def _describing(spec: saved.ModelSpec) -> Any:
    """A signature that gives the model's `Scope` as JSON, once for each row of any text."""
    import tensorflow as tf

    scope = json.dumps(dataclasses.asdict(spec.scope))
    inputs = [tf.TensorSpec([None], tf.string, "question")]
    return tf.function(
        lambda question: {"about": tf.fill(tf.shape(question), scope)}, inputs, autograph=False
    )


def _write_version(
    base: Path,
    module: Any,
    signatures: Mapping[str, Any],
    requests: Mapping[str, Any],
    copies: Mapping[Path, Path],
) -> Path:
    """Exports to one folder take turns, so whatever is half written was left by a killed one."""
    import tensorflow as tf

    with filelock.FileLock(base / ".lock"):
        for left in base.glob(f"{PARTIAL_PREFIX}*"):
            shutil.rmtree(left, ignore_errors=True)
        # A server ignores names that are not numbers, and would load a half-written one that is.
        partial = base / f"{PARTIAL_PREFIX}version"
        try:
            with naming_a_full_disk(base):
                options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
                tf.saved_model.save(module, str(partial), signatures, options)
                _write_warmup(partial / WARMUP_FILE, requests)
                for place, source in copies.items():
                    (partial / place).parent.mkdir(exist_ok=True)
                    shutil.copyfile(source, partial / place)
                return _publish(partial, base)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _choose_detector(spec: saved.ModelSpec, settings: ExportSettings) -> Detector | None:
    if not (settings.from_image and (spec.object_size or settings.detector)):
        return None
    detector = open_detector(settings.detector or BUNDLED_DETECTOR, spec.object_kind)
    if spec.object_kind == LABELLED:
        return detector
    if settings.detector:
        spec.check_objects(detector.size(spec.object_kind), settings.detector)
    return detector if detector.size(spec.object_kind) == spec.object_size else None


def _write_warmup(path: Path, requests: Mapping[str, Mapping[str, Any]]) -> None:
    import tensorflow as tf
    from tensorflow_serving.apis import prediction_log_pb2

    path.parent.mkdir()
    with tf.io.TFRecordWriter(str(path)) as writer:
        for signature, inputs in requests.items():
            log = prediction_log_pb2.PredictionLog()
            log.predict_log.request.model_spec.signature_name = signature
            for name, values in inputs.items():
                log.predict_log.request.inputs[name].CopyFrom(tf.make_tensor_proto(values))
            writer.write(log.SerializeToString())


def _publish(partial: Path, base: Path) -> Path:
    for path in filter(Path.is_file, partial.rglob("*")):
        with path.open("rb+") as written:
            os.fsync(written.fileno())
    return partial.rename(base / str(max(list_versions(base), default=0) + 1))
