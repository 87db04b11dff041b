"""Finds a CLEVR picture inside a border, a letterbox or a screenshot.

Such a picture is a rectangle with a sharp edge all round, and smooth grey floor just inside it.
Nothing in a CLEVR scene looks like that, so a plain picture is left whole. This is a rule, which
misses a border that blends into the floor.
"""

import tensorflow as tf

from glt_tf.data.pictures import LONGEST_SIDE

_LINES = 4  # the likeliest lines for each side, beside the picture's own edge
_SAMPLES = 48  # along each row, in choosing those
_DEPTH = 3  # pixels. Compression and resizing smear an edge this far.
_SHARP, _SMOOTH, _GREY = 4.0, 6.0, 32.0  # differences between 8-bit values
_FLOOR = (30.0, 200.0)  # its brightness
_LEAST_EDGE, _LEAST_FLOOR = 0.45, 0.5  # as shares of a side
_LEAST_SIDE, _LEAST_SHARE = 64, 0.2  # in pixels, and of the whole picture's side


def find_picture(image: tf.Tensor) -> tf.Tensor:
    """Its top, left, bottom and right in uint8 [height, width, 3], in pixels. [4]"""
    step = (tf.reduce_max(tf.shape(image)[:2]) - 1) // LONGEST_SIDE + 1
    pixels = tf.ensure_shape(image[::step, ::step], [None, None, 3])
    height, width = tf.unstack(tf.shape(pixels)[:2])
    sides = [_lines(pixels, axis, backwards) for backwards in (False, True) for axis in (0, 1)]
    choices = [tf.reshape(x, [-1]) for x in tf.meshgrid(*[tf.range(_LINES + 1)] * 4)]
    top, left, bottom, right = (tf.gather(s[0], c) for s, c in zip(sides, choices, strict=True))
    bottom, right = height - bottom, width - right

    fits = tf.ones_like(top, tf.bool)
    spans = [(left, right, width), (top, bottom, height)] * 2
    for (_, edges, floors), choice, (start, end, whole) in zip(sides, choices, spans, strict=True):
        length = tf.cast(end - start, tf.float32)
        fits &= length >= tf.maximum(_LEAST_SHARE * tf.cast(whole, tf.float32), _LEAST_SIDE)
        for sums, least in ((edges, _LEAST_EDGE), (floors, _LEAST_FLOOR)):
            ends = (tf.gather_nd(sums, tf.stack([choice, x], axis=1)) for x in (end, start))
            fits &= tf.subtract(*ends) >= least * length
    # A grey border passes for floor, so the innermost counts. The first choice is the whole.
    areas = tf.where(fits, (bottom - top) * (right - left), height * width)
    best = tf.gather(tf.stack([top, left, bottom, right], axis=1), tf.argmin(areas))
    return tf.minimum(best * step, tf.tile(tf.shape(image)[:2], [2]))


def _lines(pixels: tf.Tensor, axis: int, backwards: bool) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """How far in from one side the picture may begin, with 0 first. [lines]

    Also, for each, the running sums along it of edge and of floor. Each [lines, length + 1].
    """
    depth, length = tf.shape(pixels)[axis], tf.shape(pixels)[1 - axis]
    sampled = tf.gather(pixels, tf.range(_SAMPLES) * length // _SAMPLES, axis=1 - axis)
    jumps, _ = _across(sampled, axis, backwards, tf.range(tf.maximum(depth, _LINES)))
    strength = tf.reduce_sum(tf.minimum(jumps, 5 * _SHARP), axis=1)
    # Compression leaves faint echoes beside an edge.
    nearby = tf.nn.max_pool1d(strength[None, :, None], 4 * _DEPTH + 1, 1, "SAME")[0, :, 0]
    strength = tf.where(strength >= 0.7 * nearby, strength, 0.0)
    lines = tf.concat([[0], tf.math.top_k(strength, _LINES).indices], axis=0)
    jumps, floors = _across(pixels, axis, backwards, lines)
    edges = tf.concat([tf.ones_like(jumps[:1]), tf.sign(jumps[1:])], axis=0)
    sums = (tf.pad(tf.cumsum(x, axis=1), [[0, 0], [1, 0]]) for x in (edges, floors))
    return tf.minimum(lines, depth), *sums


def _across(
    pixels: tf.Tensor, axis: int, backwards: bool, lines: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Along each line, any sharp jump onto floor, and 1 where it has floor inside it."""
    last = tf.shape(pixels)[axis] - 1

    def at(offset: int) -> tf.Tensor:
        places = tf.clip_by_value(lines + offset, 0, last)
        values = tf.gather(pixels, last - places if backwards else places, axis=axis)
        return tf.cast(tf.transpose(values, [2, axis, 1 - axis]), tf.float32)  # [3, lines, length]

    def apart(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        return tf.reduce_max(tf.abs(first - second), axis=0)

    inside = at(_DEPTH)
    bright, dark = tf.reduce_max(inside, axis=0), tf.reduce_min(inside, axis=0)
    floor = (bright - dark < _GREY) & (dark > _FLOOR[0]) & (bright < _FLOOR[1])
    floor &= (apart(inside, at(_DEPTH + 1)) < _SMOOTH) & (
        apart(inside, at(2 * _DEPTH)) < 2 * _SMOOTH
    )
    jump = apart(at(0), at(-1))
    return tf.where(floor & (jump > _SHARP), jump, 0.0), tf.cast(floor, tf.float32)
