"""CAN and EncDec for one example, loop by loop in float64 NumPy."""

import numpy as np
from scipy.special import expit, softmax

from tests.chart.recursion import array, dense


def gru(cell, state, x):
    wz, wr, wh = np.split(dense(cell, x), 3)
    uz, ur, uh = np.hsplit(array(cell.recurrent_kernel), 3)
    z, r = expit(wz + state @ uz), expit(wr + state @ ur)
    return z * state + (1 - z) * np.tanh(wh + (r * state) @ uh)


def read_words(model, words):
    states = [np.zeros(model.config.hidden_size)]
    for word in words:
        states.append(gru(model.word_gru.cell, states[-1], array(model.embedding.embeddings)[word]))
    return np.array(states[1:])


def decode(model, summary, answer):
    decoder, state, logits = model.decoder, np.zeros(len(summary)), []
    for previous in [0, *answer[:-1]]:
        word = array(decoder.embedding.embeddings)[previous]
        state = gru(decoder.cell, state, np.concatenate([summary, word]))
        logits.append(dense(decoder.logits, state))
    return np.array(logits)


def query(model, question, reply):
    layer, g = model.query_encoder, read_words(model, question)
    u = dense(layer.question, softmax(g @ array(layer.scorer)[:, 0]) @ g)
    return u, np.tanh(dense(layer.reply, read_words(model, reply).mean(0))) if reply else 0 * u


def context(model, story, u, hints):
    layer, s, states = model.context_encoder, np.zeros(len(u)), []
    for sentence, hint in zip(story, hints, strict=True):
        h = read_words(model, sentence)
        mixed = np.tanh(s @ array(layer.from_context.kernel) + dense(layer.from_word, h))
        alpha = softmax(expit(dense(layer.energy, mixed)) @ u)
        states.append(s := gru(layer.cell, s, alpha @ h + hint))
    return np.array(states)


def can(model, story, question, reply):
    u, r = query(model, question, reply)
    s = context(model, story, u, [0] * len(story))
    return softmax(s @ u + s @ r) @ s + u


def encdec(model, story, question, reply):
    words = [word for sentence in story for word in sentence] + question
    return read_words(model, words + reply * model.config.read_feedback)[-1]


def standardize(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def roles(model, words):
    layer = model.word_roles
    codes, bias = array(layer.codes), array(layer.place_bias)
    total = np.zeros((layer.roles, codes.shape[1]))
    for i, (word, h) in enumerate(zip(words, read_words(model, words), strict=True)):
        gates = expit(
            dense(layer.gates, h) + bias[0, min(i, 11)] + bias[1, min(len(words) - 1 - i, 11)]
        )
        total += np.outer(gates, codes[word] / np.linalg.norm(codes[word]))
    return total


def hop(layer, x, seeks, offers):
    q, k, v = dense(layer.project, standardize(x)).reshape(len(x), 3, 4, 16).transpose(1, 0, 2, 3)
    read = np.zeros_like(v)
    for i, head in np.ndindex(len(x), 4):
        left_over = 1.0
        for j in range(i - 1, -1, -1) if head < 2 else range(i + 1, len(x)):
            fits = expit(q[i, head] @ k[j, head] / 16 + 8 * seeks[i, head] @ offers[j, head] - 4)
            read[i, head] += left_over * fits * v[j, head]
            left_over *= 1 - 0.9999 * fits
    x = x + dense(layer.merge, read.reshape(len(x), -1))
    return x + dense(layer.contract, np.maximum(dense(layer.expand, standardize(x)), 0))


def improved_can(model, story, question, reply):
    wanted = sum(query(model, question, reply))
    told = np.array([roles(model, sentence) for sentence in story])
    sought = np.vstack([roles(model, words)[8:16] for words in (question, reply)])
    hints = dense(model.hint, 4 * (told[:, :8] @ sought.T).reshape(len(story), -1))
    x = context(model, story, wanted, hints) + hints + wanted
    x += np.array([read_words(model, sentence)[-1] for sentence in story])
    for index, layer in enumerate(model.hops):
        x = hop(layer, x, told[:, 16 + 8 * index :], told[:, 20 + 8 * index :])
    x = standardize(x)
    return softmax(x @ wanted / np.sqrt(len(wanted))) @ x + wanted
