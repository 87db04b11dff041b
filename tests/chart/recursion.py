"""GLT as a plain recursion over spans in float64 NumPy: the oracle for every backend."""

import functools

import numpy as np
from scipy.special import expit, softmax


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
    wq, bq, wk, bk, wv, bv, wo, bo = map(array, encoder.attention.weights)
    q, k, v = (np.einsum("oh,hnd->ond", x, w) + b for w, b in ((wq, bq), (wk, bk), (wv, bv)))
    attention = softmax(np.einsum("ond,pnd->nop", q, k) / np.sqrt(q.shape[-1]), axis=-1)
    x = norm(encoder.norms[1], x + np.einsum("nop,pnd,ndh->oh", attention, v, wo) + bo)
    hidden = activate("gelu", dense(encoder.expand, x))
    return norm(encoder.norms[2], x + dense(encoder.contract, hidden))


def sentence_chart(model, words, placed, objects, previous):
    """Returns span(i, j) -> (h, d, dL, dR, alpha, module weights)."""
    composition, visual, grounding = model.composition, model.visual, model.grounding
    act = functools.partial(activate, model.config.activation)
    root_h = np.sqrt(model.config.hidden_size)

    def word(token):
        h = norm(model.word_norm, array(model.embedding.embeddings)[token])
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
            return word(words[i])
        pairs = [(span(i, k), span(k, j)) for k in range(i + 1, j)]
        splits = np.array([split(left[0], right[0], j - i) for left, right in pairs])
        alpha = softmax(splits @ array(composition.split_scorer))
        h = norm(composition.span_norm, alpha @ splits, j - i)
        d_left, d_right = (alpha @ np.array([pair[side][1] for pair in pairs]) for side in (0, 1))

        context = h @ array(visual.span_kernel)
        anchor = dense(visual.anchor_out, act(dense(visual.anchor_in, context + d_right @ placed)))
        each = context + placed + np.stack([d_left, d_right], axis=1) @ array(visual.sides)
        each = dense(visual.object_out, act(dense(visual.object_in, each)))
        outputs = [
            softmax(h @ array(model.mixture.skip_kernel)) @ np.array([d_left, d_right]),
            np.minimum(d_left, d_right),
            np.maximum(d_left, d_right),
            expit(each @ anchor / root_h),
        ]
        modules = softmax(dense(model.mixture, h))
        return h, modules @ np.array(outputs), d_left, d_right, alpha, modules

    return span


def question_charts(model, batch, row):
    """The encoded objects, and each sentence's length and chart."""
    objects = batch.objects[row, : batch.num_objects[row]].astype(np.float64)
    placed = encode_objects(model.object_encoder, objects)
    objects[:, objects.shape[1] - model.config.position_size :] = 0
    objects = encode_objects(model.object_encoder, objects)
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
        hidden = dense(model.head.hidden, np.concatenate([h, d @ objects, counts]))
        rows.append(dense(model.head.logits, activate(model.config.head_activation, hidden)))
    return np.array(rows)
