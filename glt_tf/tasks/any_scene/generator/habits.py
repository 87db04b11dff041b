"""Makes a question look typed: its tense, contractions, articles and slips."""

import re

from glt_tf.tasks.any_scene.generator import english
from glt_tf.tasks.any_scene.generator.drafts import CLOSE, OPEN, Draft
from glt_tf.tasks.any_scene.roles import SILENT
from glt_tf.tasks.any_scene.tagged import Piece

_PAST = {"is": "was", "are": "were", "does": "did", "do": "did", "has": "had"}
_VERBAL = ("is", "does", "has", "is there")
_ADJECTIVES = ("value", "flag", "via", "bound", "not", SILENT)
_TYPOS = 0.035


def as_typed(draft: Draft, pieces: list[Piece]) -> list[Piece]:
    dice = draft.dice
    is_terse, is_short = dice.chance(0.07), dice.chance(0.35)
    typed: list[Piece] = []
    for at, piece in enumerate(pieces):
        text, last = piece.text, typed[-1] if typed else OPEN
        if piece.role == SILENT:
            after = next((x.text for x in pieces[at + 1 : at + 3] if x.text), "")
            if text == "the" and (is_terse or after.startswith(("The ", "A "))):
                continue
            if text == "a":
                text = "an" if re.match(r"(?i)[aeio]|u(?!ni|s)", after) else "a"
            if text != piece.text or piece.key:
                piece = Piece(text, is_option=piece.is_option)
        elif piece.role in _VERBAL and draft.is_past:
            piece = Piece(" ".join(_PAST.get(word, word) for word in text.split()), piece.role)
        elif _is_repeated(piece, typed) and dice.chance(0.5):
            piece = piece._replace(text="ones" if text.endswith("s") else "one")
        elif piece.role == "participle" and text.endswith(" by") and dice.chance(0.2):
            typed += [Piece("being")] if any(x.role == "is" for x in typed) else []
        elif is_short and _contracts(last, piece) and any(x.text for x in pieces[at + 1 :]):
            short = "'s" if text == "is" else "n't"
            if dice.chance(0.2) and last.text != "that":  # without its apostrophe
                typed.pop()
                role = last.role if text == "is" else piece.role
                piece = last._replace(text=last.text + short.replace("'", ""), role=role)
            else:
                piece = Piece(short, piece.role)
        typed.append(piece)
    if dice.chance(_TYPOS):
        long = [i for i, x in enumerate(typed) if re.fullmatch("[A-Za-z ]{5,}", x.text)]
        numeric = ("bound", "amount", "tally", "ordinal", "top")
        long = [i for i in long if not typed[i].is_option and typed[i].role not in numeric]
        for at in dice.some(long, 1):
            word = max(typed[at].text.split(), key=len)
            slip = english.mistyped(dice, word) if len(word) > 3 else word
            typed[at] = typed[at]._replace(text=typed[at].text.replace(word, slip, 1))
    return typed


def _is_repeated(piece: Piece, before: list[Piece]) -> bool:
    """Whether it is the second noun of "the red mug ... the blue mug"."""
    names = [x.label for x in before if x.role == "name"]
    is_same = piece.role == "name" and names[-1:] == [piece.label] and not piece.is_option
    return is_same and before[-1].role in ("value", "flag")


def _contracts(last: Piece, piece: Piece) -> bool:
    if piece.text == "is":
        return last.text in ("what", "who", "where", "when", "that") and piece.role == "is"
    return piece.text == "not" and last.text in ("is", "are", "does", "do", "did", "was", "were")


def without_brackets(
    pieces: list[Piece],
) -> tuple[tuple[Piece, ...], tuple[tuple[int, int, int], ...]]:
    """The words, and where the definite phrases are among them."""
    words: list[Piece] = []
    starts, definite = [], []
    for piece in pieces:
        if piece is OPEN:
            starts.append(len(words))
        elif piece is CLOSE:
            span = range(starts.pop(), len(words))
            run = next((at for at in span if words[at].role not in _ADJECTIVES), span.stop)
            is_noun = run in span and words[run].role in ("name", "thing")
            labels = [at for at in span[: run - span.start] if words[at].role == "value"]
            for noun in [run] if is_noun else labels[-1:]:  # "the nurse" is a value
                definite.append((span[0], noun, span[-1]))
        else:
            words.append(piece)
    return tuple(words), tuple(definite)
