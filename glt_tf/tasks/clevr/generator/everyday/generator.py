"""CLEVR's families and the everyday ones together, all in everyday words."""

import dataclasses

from glt_tf.tasks.clevr.generator.everyday import about_many, about_one
from glt_tf.tasks.clevr.generator.everyday.words import LEXICON
from glt_tf.tasks.clevr.generator.families import CLEVR_FAMILIES
from glt_tf.tasks.clevr.generator.questions import QuestionGenerator

# Each of CLEVR's families has this weight, which makes them about three tenths of the whole.
_CLEVR_WEIGHT = 0.6


def everyday_generator() -> QuestionGenerator:
    old = (dataclasses.replace(family, weight=_CLEVR_WEIGHT) for family in CLEVR_FAMILIES)
    return QuestionGenerator([*old, *about_one.families(), *about_many.families()], LEXICON)
