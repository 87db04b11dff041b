"""GLT as a plain recursion over spans in float64 NumPy: the oracle for every backend."""

import functools

import numpy as np
from scipy.special import expit, softmax

from glt_tf.layers import MODULES


def activate(name, x):
    if name == "gelu":
        return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    return np.tanh(x) if name == "tanh" else np.maximum(x, 0)


def array(variable):
    return variable.numpy().astype(np.float64)


def dense(layer, x):
    return x @ array(layer.kernel) + array(layer.bias)


def norm(layer, x, width=None):
    gamma, beta = array(layer.gamma), array(layer.beta)
    if width:
        gamma, beta = (table[min(width - 2, len(table) - 1)] for table in (gamma, beta))
    centered = x - x.mean(-1, keepdims=True)
    return centered / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * gamma + beta


def encode_objects(encoder, objects):
    x = dense(encoder.embedding, objects)
    if not encoder.attention_heads or not len(x):
        return 3 * x
    x = norm(encoder.norms[0], x)
    x = norm(encoder.norms[1], x + attention_layer(encoder.attention, x))
    hidden = activate("gelu", dense(encoder.expand, x))
    return norm(encoder.norms[2], x + dense(encoder.contract, hidden))


def attention_layer(layer, x):
    wq, bq, wk, bk, wv, bv, wo, bo = map(array, layer.weights)
    q, k, v = (np.einsum("oh,hnd->ond", x, w) + b for w, b in ((wq, bq), (wk, bk), (wv, bv)))
    attention = softmax(np.einsum("ond,pnd->nop", q, k) / np.sqrt(q.shape[-1]), axis=-1)
    return np.einsum("nop,pnd,ndh->oh", attention, v, wo) + bo


def word_vectors(model, words):
    x = norm(model.word_norm, array(model.embedding.embeddings)[words])
    if not model.config.contextual_inputs:
        return x
    angles = np.arange(len(x))[:, None] * 1000.0 ** -np.linspace(0, 1, x.shape[1] // 2)
    x, layer = x + np.hstack([np.sin(angles), np.cos(angles)]), model.context
    x = x + attention_layer(layer.attention, norm(layer.norms[0], x))
    return x + dense(layer.contract, activate("relu", dense(layer.expand, norm(layer.norms[1], x))))


def lstm(cell, inputs):
    h = c = np.zeros(cell.units)
    for x in inputs:
        i, f, g, o = np.split(dense(cell, x) + h @ array(cell.recurrent_kernel), 4)
        c = expit(f) * c + expit(i) * np.tanh(g)
        h = expit(o) * np.tanh(c)
    return h


def scene_context(layer, objects):
    def pooled(compare, pool):
        rows = [[compare(a, b) for b in range(len(objects)) if b != a] for a in range(len(objects))]
        return np.array([pool([np.zeros(layer.compare.units), *row], axis=0) for row in rows])

    def first(a, b):
        gap = objects[b] - objects[a]
        sides = np.tanh(8 * gap[len(gap) - layer.position_size :])
        return activate("relu", dense(layer.compare, np.concatenate([gap, abs(gap), sides])))

    x = np.hstack([objects, pooled(first, np.sum) / 3, pooled(first, np.max)])
    x = activate("relu", dense(layer.first, x))
    x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
    own, other = np.hsplit(dense(layer.sides, x), 2)
    x = np.hstack([x, pooled(lambda a, b: activate("relu", own[a] + other[b]), np.sum) / 3])
    return activate("relu", dense(layer.second, x)) @ array(layer.out.kernel)


def sentence_chart(model, words, placed, objects, previous):
    """Returns span(i, j) -> (h, d, dL, dR, alpha, module weights)."""
    composition, config, vectors = model.composition, model.config, word_vectors(model, words)
    visual, grounding = (getattr(model, name, None) for name in ("visual", "grounding"))
    act = functools.partial(activate, model.config.activation)
    root_h = np.sqrt(model.config.hidden_size)

    def word(h):
        if not model.object_size:
            return (h,)
        d = expit(objects @ (h @ array(grounding.kernel)) / root_h + array(grounding.bias))
        if previous is not None:
            gate = expit(h @ array(grounding.gate_kernel) + array(grounding.gate_bias))
            d = gate * previous + (1 - gate) * d
        return h, d, 0 * d, 0 * d, None, None

    def split(left, right, width):
        attend_left, attend_right = array(composition.attention)
        beta = softmax([attend_left @ left, attend_right @ right])
        c = beta[0] * left @ array(composition.left_kernel)
        c += beta[1] * right @ array(composition.right_kernel)
        return norm(composition.split_norm, act(dense(composition, c)) + c, width)

    @functools.cache
    def span(i, j):
        if j - i == 1:
            return word(vectors[i])
        pairs = [(span(i, k), span(k, j)) for k in range(i + 1, j)]
        splits = np.array([split(left[0], right[0], j - i) for left, right in pairs])
        alpha = softmax(splits @ array(composition.split_scorer))
        h = norm(composition.span_norm, alpha @ splits, j - i)
        if config.span_encoder == "bilstm":
            both = map(lstm, model.span_lstm.cells, (vectors[i:j], vectors[i:j][::-1]))
            h = norm(model.span_lstm.norm, np.concatenate(list(both)))
        if not model.object_size:
            return (h,)
        d_left, d_right = (alpha @ np.array([pair[side][1] for pair in pairs]) for side in (0, 1))

        context = h @ array(visual.span_kernel)
        side = d_left if config.visual_anchor == "left" else d_right
        anchor = dense(visual.anchor_out, act(dense(visual.anchor_in, context + side @ placed)))
        each = context + placed
        children = zip(("left", "right"), (d_left, d_right), array(visual.sides), strict=True)
        for name, child, mark in children:
            if name == config.visual_anchor or not config.visual_anchor_only:
                each = each + np.outer(child, mark)
        each = dense(visual.object_out, act(dense(visual.object_in, each)))
        outputs = [
            softmax(h @ array(model.mixture.skip_kernel)) @ np.array([d_left, d_right]),
            np.minimum(d_left, d_right),
            np.maximum(d_left, d_right),
            expit(each @ anchor / root_h),
        ]
        modules = softmax(
            np.where(np.isin(MODULES, config.modules), dense(model.mixture, h), -np.inf)
        )
        return h, modules @ np.array(outputs), d_left, d_right, alpha, modules

    return span


def question_charts(model, batch, row):
    """The encoded objects, and each sentence's length and chart."""
    objects = batch.objects[row, : batch.num_objects[row]].astype(np.float64)
    if model.config.box_scale:
        objects[:, -6:-2] -= 0.5
        objects[:, -6:] *= model.config.box_scale
    context = 0
    if model.config.scene_context and len(objects):
        context = scene_context(model.scene_context, objects)
    placed = encode_objects(model.object_encoder, objects) + context
    objects[:, objects.shape[1] - model.config.position_size :] = 0
    objects = encode_objects(model.object_encoder, objects) + context
    charts, previous = [], None
    for padded in batch.tokens[row]:
        if words := [token for token in padded if token]:
            charts.append((len(words), sentence_chart(model, words, placed, objects, previous)))
            previous = charts[-1][1](0, len(words))[1]
    return objects, charts


def logits(model, batch):
    rows = []
    for row in range(len(batch.tokens)):
        objects, charts = question_charts(model, batch, row)
        length, span = charts[-1]
        h, d, d_left, d_right, *_ = span(0, length)
        counts = [d.sum(), d_left.sum(), d_right.sum(), abs(d_left.sum() - d_right.sum())]
        counts = counts if model.config.head_counts else []
        gap = (
            abs(d_left @ objects - d_right @ objects)
            if model.config.head_compares and counts
            else []
        )
        hidden = dense(model.head.hidden, np.concatenate([h, d @ objects, counts, gap]))
        rows.append(dense(model.head.logits, activate(model.config.head_activation, hidden)))
    return np.array(rows)


def ungrounded_logits(model, batch):
    sentences = [[token for token in row[0] if token] for row in batch.tokens]
    roots = [
        sentence_chart(model, words, None, None, None)(0, len(words))[0] for words in sentences
    ]
    hidden = dense(model.head.hidden, np.array(roots))
    return dense(model.head.logits, activate(model.config.head_activation, hidden))
