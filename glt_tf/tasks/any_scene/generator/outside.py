"""Questions that a scene cannot answer, and words around a question that mean nothing."""

import re

from glt_tf.tasks.any_scene.generator.phrases import Grammar

# N is a phrase for an object, and V a predicate. K is a key that the scene has. x, xs, xing and xed
# are words that it does not have.
_UNRECORDED = """
    what x is N | what is the x of N | what is the x x of N | what is N's x | what is N's x x
    what x does N have | tell me the x of N | how x is N | how much x does N have | how x does N x
    how much does N x | how many xs does N x | how many xs has N xed | how x has N been xing
    how x will N x | why is N V | why does N x | why is N xing | why is N there | tell me why N is V
    when was N xed | when does N x | when is N xing | when will N x | when was N x xed
    when is N's x | who xed N | who x N | what does N x | what is N's x for x | will N x x
    will N be V x |  what should I x with N | how do I x N | how does N x | what xs does N x
    should we x N | whose x is N
    what is the x for N | what is the x on N
    what is the total K of the NS | what is the average K of the NS
    how much is N x | what is N xed for | where was N xed | where does N x from
    how many xs ago was N xed | does N x its x | what x was N xed | x of N | what will N x x
"""
_OFF_TOPIC = """
    what is the x of x | what is a x x for x | who xed the x x | who is the x of x | how do I x a x
    what is x | what is the x x | what is your x x | how are you | tell me a x | x me a x about xs
    what is 3 x 7 | what is 12 and 30 | what is the x like x | will it x x | do you x xs | x x x
    where can I x a x | who are you | what should I x for x | is it xing x | x | x x | how x is x
    can you x me a x | what does x x | when is x | why is the x x | what x is it | are you x
    x x into x | how do you x x in x | what is the x x in x | x a x x | who will x the x
    who x the x x | is it going to x x | what is the x x to x to x | where is x
"""
_UNRECORDED_FORMS, _OFF_TOPIC_FORMS = (
    [form.strip() for line in text.strip().splitlines() for form in line.split("|")]
    for text in (_UNRECORDED, _OFF_TOPIC)
)


def unanswerable(g: Grammar) -> tuple[str, None]:
    return _filled(g, g.among(_UNRECORDED_FORMS if g.chance(0.65) else _OFF_TOPIC_FORMS)), None


def with_chatter(g: Grammar, question: str) -> str:
    if not g.chance(0.05):
        return question
    if g.chance(0.3):
        closing = g.pick(", x", "? x x", "? I x it for a x", " for the x x")
        return f"{question} {_filled(g, closing)}"
    opening = g.pick("x,", "x x:", "x x x,", "I am xing,", "for the x,", "x me", "I x x.")
    return f"{_filled(g, opening)} {question}"


def _filled(g: Grammar, form: str) -> str:
    words = []
    for word in re.sub(r"('s|[,:.])", r" \1", form).split():
        target = g.anyone()
        if word in ("x", "xs", "xing", "xed"):
            word = g.world.label() + word[1:]
        elif word == "N":
            word = g.definite(target, g.pick(0, 0, 0, 1)).text
        elif word == "NS":
            word = g.nominal(target, g.pick(0, 1), is_plural=True).text
        elif word == "V":
            word = g.plain_value(target).rest
        elif word == "K":
            word = g.measure_of(target).key
        words.append(word)
    return " ".join(words).replace(" 's", "'s")
