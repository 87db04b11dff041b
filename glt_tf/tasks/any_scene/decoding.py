"""From the probabilities of a sheet's slots to an answer, or to the reason for giving none."""

import numpy as np

from glt_tf.core.answer import Answer
from glt_tf.data.quantities import read_ways
from glt_tf.data.units import Number
from glt_tf.tasks.any_scene import sheet
from glt_tf.tasks.any_scene.encoding import Label, Sheet
from glt_tf.tasks.any_scene.language import tokens as t
from glt_tf.tasks.any_scene.language.tokens import Token, Tokens
from glt_tf.tasks.any_scene.language.words import noun_forms
from glt_tf.tasks.any_scene.scene import LabelledScene

NOT_ABOUT_SCENE = "The question is not about anything in the scene."
_LISTED = 0.5  # of the best label's probability, from which another is in the answer too
_GUESSED = 0.015  # the least probability of a guess


def decode(written: Sheet, scene: LabelledScene, probabilities: np.ndarray) -> Answer:
    """The best guess, even when `declined` says why it is not to be relied on."""
    linked, best = written.linked, int(probabilities.argmax())
    candidates = probabilities.copy()
    candidates[[sheet.DECLINED, sheet.NOTHING]] = 0
    slot = int(candidates.argmax())
    text, confidence = (
        "unknown" if best == sheet.DECLINED else "nothing",
        float(probabilities[best]),
    )
    fitting: list[str] = []
    is_loose = best == sheet.NOTHING and candidates[slot] >= _GUESSED
    if slot == best or (candidates[slot] >= _GUESSED and (best == sheet.DECLINED or is_loose)):
        text, confidence, fitting = _text(written, slot, candidates)
    elif best == sheet.NOTHING and "choice" in written.allowed and "name" not in written.allowed:
        text = "neither"
    unknown = linked.unknown_words
    warnings = [f'Nothing in the scene is called "{word}".' for word in unknown]
    warnings += [token.doubt for token in linked.tokens if token.doubt]
    declined = _reason(written, scene, best, is_loose)
    if text in _names_asked_about(linked.tokens, scene):
        declined = f"The scene does not record the {text}'s name."
    if others := [label for label in fitting if label != text]:
        warnings.append(f"The scene also supports: {', '.join(others[:10])}.")
    if best == sheet.NOTHING and scene.is_photo and not is_loose:  # Such graphs leave much out.
        declined = declined or _says_nothing([])
    if is_loose and not declined:
        warnings.append("Nothing fits the question exactly, so this is the closest.")
    return Answer(
        text,
        None if declined and text in ("unknown", "nothing", "neither") else confidence,
        unknown_words=unknown,
        corrections=linked.corrections,
        declined=declined,
        warnings=tuple(warnings),
    )


def _text(written: Sheet, slot: int, probabilities: np.ndarray) -> tuple[str, float, list[str]]:
    """The answer, its probability, and the labels that it is one of."""
    if slot < sheet.FIRST_COUNT:
        return "yes" if slot == sheet.YES else "no", float(probabilities[slot]), []
    allowed, tokens = written.allowed, written.linked.tokens
    slots = np.array([slot])
    if ("name" in allowed or tokens.has("how much")) and "commonest" not in allowed:
        slots = np.flatnonzero(probabilities >= _LISTED * probabilities[slot])
        slots = slots[slots >= sheet.FIRST_COUNT]
    labels: list[Label] = [written.labels.get(x, (str(x - sheet.FIRST_COUNT),)) for x in slots]
    items = sorted({item for label in labels for item in label}, key=_in_order)
    if written.wants_one:
        own = labels[slots.tolist().index(slot)]
        return own[-1], float(probabilities[slot]) / len(own), items
    return ", ".join(items), min(1.0, float(probabilities[slots].sum())), []


def _in_order(item: str) -> tuple[int, Number, str]:
    quantity, _ = read_ways(item)
    return (0, quantity.amount, item) if quantity and not quantity.unit else (1, 0, item.lower())


def _reason(written: Sheet, scene: LabelledScene, best: int, is_loose: bool) -> str | None:
    """Why the scene cannot answer. The model finds that it cannot, and the tokens say why."""
    tokens = written.linked.tokens
    if obstacle := next((token.obstacle for token in tokens if token.obstacle), None):
        return obstacle
    lacking = [token for token in tokens if token.lacking]
    if lacking and not (is_loose and all(token.word == t.NAME for token in lacking)):
        return f"The scene does not record {lacking[0].lacking}."
    strangers = [token for token in tokens if token.is_unknown]
    foreign = [token for token in strangers if not _is_elsewhere(token, scene)]
    if best == sheet.DECLINED:
        is_grounded = any(
            x.columns or (x.edges and x.word not in ("of", t.PREPOSITION)) or _fits(x)
            for x in tokens
        )
        if not is_grounded:
            return NOT_ABOUT_SCENE
        if asked := next((x.word for x in tokens if x.word in ("why", "when")), None):
            return f"The scene does not record {asked}."
        if tokens.has("total"):
            return "Sums, averages and differences are beyond this model."
        key = next((token.columns[0].name for token in tokens if token.word in t.KEYS), None)
        if strangers or not key:
            return _says_nothing(strangers)
        return f"The scene does not record the {key} of that."
    # Of a word that the whole world lacks, "no" and "nothing" would be guesses.
    if best == sheet.NOTHING and (verbs := [x for x in foreign if x.word not in t.STRANGERS[:2]]):
        return _says_nothing(verbs)
    if best == sheet.NOTHING and tokens[0].word == "what" and tokens.at(1) in foreign:
        return _says_nothing([tokens[1]])
    if (
        tokens[0].word in ("who", "what")
        and tokens.at(1) in foreign
        and tokens[1].edges is not None
    ):
        return _says_nothing([tokens[1]])
    is_verified = tokens[0].word in ("is", "does") and tokens.at(1).determiner in ("the", "this")
    pause = next((token.start for token in tokens if token.word == ";"), np.inf)
    foreign = [token for token in foreign if token.start < pause]
    if best == sheet.NO and is_verified and foreign and not foreign[0].determiner:
        has_subject = any(_fits(x) for x in tokens if x.start < foreign[0].start)
        return _says_nothing(foreign) if has_subject else None
    return None


def _names_asked_about(tokens: Tokens, scene: LabelledScene) -> list[str | None]:
    """ "Leopard" is no answer to "What is the leopard's name?"."""
    asks = any(x.text == "name" and x.columns and x.columns[0] is scene.names for x in tokens)
    return [x.label for x in tokens if asks and x.word == t.NAME and not scene.is_photo]


def _says_nothing(strangers: list[Token]) -> str:
    about = f'"{strangers[0].text}"' if strangers else "that"
    return f"The scene says nothing about {about}."


def _fits(token: Token) -> bool:
    return token.match is not None and bool(token.match.any())


def _is_elsewhere(token: Token, scene: LabelledScene) -> bool:
    return not scene.elsewhere.isdisjoint(noun_forms(token.text.split()[0]))
