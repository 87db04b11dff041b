"""From a question's words to its tokens: `reader` cuts them, and `settling` does the rest."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

from glt_tf.core.errors import InputError
from glt_tf.data.doubts import FUNCTION_WORDS
from glt_tf.tasks.any_scene.language import tokens as t
from glt_tf.tasks.any_scene.language.context import Context
from glt_tf.tasks.any_scene.language.reader import Reader
from glt_tf.tasks.any_scene.language.settling import amounts, links, measures, options, sentence
from glt_tf.tasks.any_scene.language.tokens import Token, Tokens
from glt_tf.tasks.any_scene.scene import LabelledScene
from glt_tf.tasks.any_scene.sheet import MAX_TOKENS


@dataclasses.dataclass(frozen=True)
class Linked:
    tokens: Tokens
    corrections: tuple[tuple[str, str], ...]

    @property
    def unknown_words(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(token.text for token in self.tokens if token.is_unknown))


def link(
    words: Sequence[str],
    scene: LabelledScene,
    focus: Mapping[int, tuple[str, Sequence[int]]] | None = None,
) -> Linked:
    """`focus` puts a name at each of its places, with the only objects that the name fits."""
    context, focus = Context.of(_with_initials(scene, words)), focus or {}
    reader = Reader(
        ["thing" if place in focus else word for place, word in enumerate(words)], context
    )
    tokens = reader.tokens()
    for token in tokens:
        if token.start in focus:
            token.word, token.label, token.match = t.NAME, None, context.nobody.copy()
            token.text, objects = focus[token.start]
            token.match[list(objects)] = 1
    sentence.settle_pauses(tokens)
    sentence.drop_settings(tokens, scene)
    sentence.ask_for_place(tokens, context)
    sentence.settle_pronouns(tokens)
    sentence.settle_last_verb(tokens)
    sentence.settle_nouns(tokens, context)
    amounts.settle_numbers(tokens)
    amounts.settle_keys(tokens, context)
    measures.settle_units(tokens)
    if "either" not in words:
        options.settle_options(tokens, reader.said)
    links.settle_relations(tokens)
    amounts.repeat_counted(tokens)
    sentence.settle_logic(tokens)
    if not tokens:
        tokens.append(Token(t.STRANGE, 0, len(words), " ".join(words), match=context.nobody))
    if len(tokens) > MAX_TOKENS:
        raise InputError(f"{len(tokens)} words that matter, over the limit of {MAX_TOKENS}")
    return Linked(tokens, tuple(reader.corrections.items()))


def _with_initials(scene: LabelledScene, words: Sequence[str]) -> LabelledScene:
    """Makes "white blood cells" a synonym of a name such as "WBC"."""
    spelt = {}
    for name in scene.classes or {thing.name for thing in scene.things}:
        for start in range(len(words) if re.fullmatch("[A-Z]{3,6}", name) else 0):
            run = words[start : start + len(name)]
            if "".join(word[:1] for word in run) == name.lower() and FUNCTION_WORDS.isdisjoint(run):
                spelt[name] = " ".join(run)
    if not spelt:
        return scene
    more = {"synonyms": spelt, "kinds": {phrase: [] for phrase in spelt.values()}}
    return dataclasses.replace(scene, glossary=scene.glossary.extended(more))
