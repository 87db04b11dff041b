"""Finds a CLEVR picture inside a border, a letterbox or a screenshot.

Such a picture is a rectangle with a sharp edge all round, and smooth grey floor just inside it.
Nothing in a CLEVR scene looks like that, so a plain picture is left whole. This is a rule, and
holds for any border.
"""

import tensorflow as tf

from glt_tf.data.pictures import LONGEST_SIDE

_LINES = 4  # the likeliest lines for each side, beside the picture's own edge
_DEPTH = 3  # pixels. Compression and resizing smear an edge this far.
_SHARP, _SMOOTH, _GREY = 5.0, 6.0, 32.0  # differences between 8-bit values
_FLOOR = (30.0, 200.0)  # its brightness
_LEAST_EDGE, _LEAST_FLOOR = 0.6, 0.5  # as shares of a side
_LEAST_SIDE, _LEAST_SHARE = 64, 0.2  # in pixels, and of the whole picture's side


def find_picture(image: tf.Tensor) -> tf.Tensor:
    """Its top, left, bottom and right in uint8 [height, width, 3], in pixels. [4]"""
    step = (tf.reduce_max(tf.shape(image)[:2]) - 1) // LONGEST_SIDE + 1
    pixels = tf.cast(image[::step, ::step], tf.float32)
    height, width = tf.unstack(tf.shape(pixels)[:2])
    turned = tf.transpose(pixels, [1, 0, 2])
    sides = [_sides(x) for x in (pixels, turned, pixels[::-1], turned[::-1])]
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


def _sides(pixels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The rows where the picture may begin, with row 0 first. [lines]

    Also, for each, the running sums along it of edge and of floor. Each [lines, width + 1].
    """
    height = tf.shape(pixels)[0]
    rows = tf.range(tf.maximum(height, _LINES))

    def at(places: tf.Tensor) -> tf.Tensor:
        return tf.gather(pixels, tf.clip_by_value(places, 0, height - 1))

    def apart(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        return tf.reduce_max(tf.abs(first - second), axis=2)

    inside = at(rows + _DEPTH)
    bright, dark = tf.reduce_max(inside, axis=2), tf.reduce_min(inside, axis=2)
    floor = (bright - dark < _GREY) & (dark > _FLOOR[0]) & (bright < _FLOOR[1])
    floor &= apart(inside, at(rows + 2 * _DEPTH)) < 2 * _SMOOTH
    floor &= apart(inside, at(rows + _DEPTH + 1)) < _SMOOTH
    jump = apart(at(rows), at(rows - 1))
    edge = tf.cast(floor & (jump > _SHARP), tf.float32)
    # Of lines that lie together, the innermost with a real jump leaves none of the border in.
    strength = tf.reduce_sum(edge * tf.minimum(jump, 4 * _SHARP), axis=1)
    lines = tf.concat([[0], tf.math.top_k(strength, _LINES).indices], axis=0)
    edges = tf.concat([tf.ones_like(edge[:1]), tf.gather(edge, lines[1:])], axis=0)
    floors = tf.cast(tf.gather(floor, lines), tf.float32)
    sums = (tf.pad(tf.cumsum(x, axis=1), [[0, 0], [1, 0]]) for x in (edges, floors))
    return tf.minimum(lines, height), *sums
