"""The signatures that start from PNG or JPEG bytes. They follow `glt_tf.data.pictures`."""

from collections.abc import Callable

import tensorflow as tf

from glt_tf.data.detections import FOREIGN
from glt_tf.data.detector import Detector
from glt_tf.data.objects import LABELLED, PHOTOGRAPH, SCENE_GRAPH
from glt_tf.data.pictures import FLOOR, LONGEST_SIDE, MAX_PIXELS
from glt_tf.exporting.signatures import Outputs

_UNREADABLE = f"not a readable PNG or JPEG image of at most {MAX_PIXELS // 10**6} megapixels"
_PNG = b"\x89PNG\r\n\x1a\n"
_HEADER_BYTES = 1 << 16
# EXIF's orientation entry up to its value, big-endian and little-endian.
_ORIENTATION_TAGS = (b"\x01\x12\0\x03\0\0\0\x01\0", b"\x12\x01\x03\0\x01\0\0\0")


class ServedDetector(tf.Module):
    """A detector in front of a model.

    Args:
        detector: The detector.
        kind: The objects that the model takes.
        answer: The model's default signature.
    """

    def __init__(self, detector: Detector, kind: str, answer: Callable[..., Outputs]) -> None:
        super().__init__()
        self._find, self._answer, self._slots = detector.outputs, answer, detector.max_objects
        self._kind = SCENE_GRAPH if kind == LABELLED else kind
        self._size = 0 if detector.classes else detector.size(self._kind)
        question, images = (
            tf.TensorSpec([None], tf.string, n) for n in ("question", "image_bytes")
        )
        self.see = tf.function(self._see, [images], autograph=False)
        if kind != LABELLED:
            self.detect = tf.function(self._detect, [images], autograph=False)
            self.from_image = tf.function(self._from_image, [question, images], autograph=False)

    def _from_image(self, question: tf.Tensor, image_bytes: tf.Tensor) -> Outputs:
        found = self.detect(image_bytes)
        counts = [] if self._kind == PHOTOGRAPH else [found["num_objects"]]
        outputs = self._answer(question, found.pop("objects"), *counts)
        error = tf.where((found["error"] == "") & found["is_foreign"], FOREIGN, found["error"])
        blanked = {name: tf.where(error == "", x, tf.zeros_like(x)) for name, x in outputs.items()}
        return found | blanked | {"error": tf.where(error == "", outputs["error"], error)}

    def _detect(self, image_bytes: tf.Tensor) -> Outputs:
        """The candidates that count as objects."""
        seen = self.see(image_bytes)
        kept = (seen["scores"] > 0) & (seen["scores"] >= seen["min_score"][:, None])
        order = tf.argsort(tf.cast(~kept, tf.int32), stable=True)
        vectors, boxes = (
            tf.gather(tf.where(kept[..., None], seen[name], 0.0), order, batch_dims=1)
            for name in ("vectors", "boxes")
        )
        count = tf.math.count_nonzero(kept, axis=1, dtype=tf.int32)
        facts = {name: seen[name] for name in ("error", "is_foreign", "is_grey")}
        return facts | {"objects": vectors, "boxes": boxes, "num_objects": count}

    def _see(self, image_bytes: tf.Tensor) -> Outputs:
        """See `Detections`. A picture that comes in several rows is detected once."""
        listed = {
            "vectors": tf.TensorSpec([self._slots, self._size]),
            "boxes": tf.TensorSpec([self._slots, 4]),
            "scores": tf.TensorSpec([self._slots]),
            "names": tf.TensorSpec([self._slots], tf.string),
        }
        specs = listed | {"size": tf.TensorSpec([2], tf.int32), "min_score": tf.TensorSpec([])}
        specs |= dict.fromkeys(("is_foreign", "is_grey"), tf.TensorSpec([], tf.bool))
        specs |= dict.fromkeys(("about", "error"), tf.TensorSpec([], tf.string))

        def one(content: tf.Tensor) -> Outputs:
            pixels, readable = _try_decoding(content)
            found = dict(self._find(pixels))
            found |= {"vectors": found[self._kind], "error": tf.where(readable, "", _UNREADABLE)}
            count = tf.size(found["scores"]) * tf.cast(readable, tf.int32)
            for name, spec in listed.items():
                blank = tf.zeros(spec.shape, spec.dtype)
                found[name] = tf.concat([found[name][:count], blank[count:]], axis=0)
            return {name: found[name] for name in specs}

        distinct, rows = tf.unique(image_bytes)
        results = tf.map_fn(one, distinct, parallel_iterations=1, fn_output_signature=specs)
        return {name: tf.gather(x, rows) for name, x in results.items()}


def _try_decoding(content: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The pixels and true, or one pixel and false. Only a data set can catch an op's error."""
    decoded = tf.data.Dataset.from_tensors(content).map(_decode).ignore_errors()
    failed = tf.data.Dataset.from_tensors((tf.zeros([1, 1, 3], tf.uint8), False))
    result: tuple[tf.Tensor, tf.Tensor] = decoded.concatenate(failed).take(1).get_single_element()
    return result


@tf.autograph.experimental.do_not_convert
def _decode(content: tf.Tensor) -> tuple[tf.Tensor, bool]:
    header = tf.io.decode_raw(tf.strings.substr(content, 0, _HEADER_BYTES), tf.uint8)
    header = tf.cast(header, tf.int64)

    def within_limit(size: tf.Tensor) -> tf.Tensor:
        pixels = tf.reduce_prod(tf.cast(size, tf.float64))
        with tf.control_dependencies([tf.debugging.Assert(pixels <= MAX_PIXELS, [size])]):
            return tf.identity(content)

    def png() -> tf.Tensor:
        size = tf.reduce_sum(tf.reshape(header[16:24], [2, 4]) * [1 << 24, 1 << 16, 256, 1], 1)
        rgba = _shrunk(tf.io.decode_png(within_limit(size), channels=4))

        def over_floor() -> tf.Tensor:
            color, alpha = tf.split(tf.cast(rgba, tf.float32), [3, 1], axis=2)
            return tf.cast(tf.round(FLOOR + (color - FLOOR) * alpha / 255), tf.uint8)

        return tf.cond(tf.reduce_min(rgba[..., 3]) == 255, lambda: rgba[..., :3], over_floor)

    def jpeg() -> tf.Tensor:
        checked = within_limit(tf.image.extract_jpeg_shape(content)[:2])
        return _shrunk(tf.io.decode_jpeg(checked, channels=3, dct_method="INTEGER_ACCURATE"))

    pixels = tf.cond(tf.strings.substr(content, 0, len(_PNG)) == _PNG, png, jpeg)
    return tf.ensure_shape(_upright(pixels, _orientation(header)), [None, None, 3]), True


def _shrunk(pixels: tf.Tensor) -> tf.Tensor:
    """By a whole factor, to within `LONGEST_SIDE`. Later steps take four bytes a value."""
    size = tf.shape(pixels)[:2]
    factor = (tf.reduce_max(size) - 1) // LONGEST_SIDE + 1

    def shrink() -> tf.Tensor:
        small = tf.raw_ops.ResizeArea(images=pixels[None], size=(size - 1) // factor + 1)
        return tf.cast(tf.round(small[0]), tf.uint8)

    return tf.cond(factor > 1, shrink, lambda: pixels)


def _orientation(header: tf.Tensor) -> tf.Tensor:
    """From 1 to 8: the value after the first orientation tag."""
    windows = tf.signal.frame(header, 10, 1)
    found = [tf.reduce_all(windows[:, : len(tag)] == list(tag), 1) for tag in _ORIENTATION_TAGS]
    values = tf.where(found[0], windows[:, 9], windows[:, 8])
    return tf.concat([tf.boolean_mask(values, found[0] | found[1]), [1]], axis=0)[0]


def _upright(pixels: tf.Tensor, orientation: tf.Tensor) -> tf.Tensor:
    def among(*values: int) -> tf.Tensor:
        return tf.reduce_any(orientation == tf.constant(values, tf.int64))

    turned = tf.cond(among(5, 6, 7, 8), lambda: tf.transpose(pixels, [1, 0, 2]), lambda: pixels)
    return tf.reverse(turned, tf.where([among(3, 4, 7, 8), among(2, 3, 6, 7)])[:, 0])
