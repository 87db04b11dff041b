"""Says a wording, and works out on the way which objects its phrases are true of."""

from glt_tf.tasks.any_scene.generator import aliens, hands
from glt_tf.tasks.any_scene.generator.amounts import holds
from glt_tf.tasks.any_scene.generator.drafts import ALIEN, CLOSE, OPEN, Hand, Scope
from glt_tf.tasks.any_scene.generator.english import UnfitError, inflected
from glt_tf.tasks.any_scene.generator.labels import SLOTS, pieces_of, stored
from glt_tf.tasks.any_scene.generator.wordings import (
    KEY_KINDS,
    LINK_KINDS,
    MORE,
    Bracket,
    Slot,
    Tag,
    Word,
    Wording,
    parse,
    rule,
)
from glt_tf.tasks.any_scene.roles import SILENT
from glt_tf.tasks.any_scene.tagged import Piece

_COMPARING = ("more", "sideways", "same", "different", "between")
_TALLYING = ("tally", "none of", "only of", "most of", "without")
_KEYED = {*_COMPARING, "key", "most", "flag", "pair"}
_ORDERED = {*_KEYED, "tally", "most of", "more of", "amount", "commonest"} - {"key", "between"}
_RELATING = {"Do": "verb", "Have": "verb", "Noun": "verb", "Owns": "owns", "Where": "where"}
_RELATING |= {"Without": "without"}
_KINDS = {*KEY_KINDS, *LINK_KINDS}


def say(scope: Scope, wording: Wording, hand: Hand) -> list[Piece]:
    runs = wording.fitting(hand.facts) if wording.guards else wording.runs
    pieces: list[Piece] = []
    for part in scope.draft.dice.pick(runs).parts:
        if type(part) is Piece:
            pieces.append(part)
        elif type(part) is Slot:
            pieces += _slot(scope, part, hand)
        elif type(part) is Wording:
            pieces += say(scope, part, hand)
        elif type(part) is Word:
            pieces.append(_tagged(scope, part.text, part.tag, hand))
        elif type(part) is Bracket:
            pieces += _bracket(scope, part, hand)
    return pieces


def about(scope: Scope, kind: str, wording: Wording) -> tuple[list[Piece], Hand]:
    """Takes a key or a relation of that kind in hand, and says the wording about it."""
    draft, aim = scope.draft, scope.aim
    is_astray = draft.is_astray and not scope.is_sure and draft.dice.chance(0.8)
    scope.aim = scope.peer() if is_astray else scope.target
    is_alien = draft.wants_alien and kind in aliens.KINDS and draft.dice.chance(0.85)
    for _ in range(4):
        hand = (hands.link_hand if kind in LINK_KINDS else hands.key_hand)(scope, kind, is_alien)
        if wording.fitting(hand.facts):
            break
    draft.wants_alien &= not is_alien
    draft.used += [(part, scope.target) for part in (hand.column, hand.link) if part]
    draft.is_past |= "past" in hand.facts and draft.dice.chance(0.65)
    pieces = say(scope, wording, hand)
    if hand.followed is not None:
        hands.relate(scope, hand, pieces)
    elif hand.comparing and hand.column:
        scope.narrow(hands.compared(scope, hand.column, hand.comparing, hand.others))
    scope.aim = aim
    return pieces, hand


def _tagged(scope: Scope, text: str, tag: Tag, hand: Hand) -> Piece:
    """Gives a word the key and the order in hand, and does what its role says."""
    role, order, column = tag.role or SILENT, tag.order or hand.order, hand.column
    if tag.key is not None:
        column = scope.draft.world.columns.get(tag.key)
        if tag.key and not column:  # one that can only be asked for
            return Piece(text, role, key=tag.key)
    is_keyed = column and (role in _KEYED or (column.key == ALIEN and role == SILENT))
    key = column.key if column and is_keyed else ""
    order = order if role in _ORDERED else (0, 0, 0)
    piece = Piece(text, role, (), "", key, "", order, (), tag.is_option)
    if role in _TALLYING:
        hand.tally = piece
    elif hand.link and role in ("preposition", "verb"):
        hand.followed = [hand.link]
        return piece._replace(relations=stored(hand.followed))
    elif column and role in _COMPARING:
        hand.comparing = piece
    elif column and role == "most":
        scope.rank = column.numbers, order
    elif column and role == "flag":
        scope.narrow(frozenset(i for i, x in column.truths.items() if x == (order == MORE)))
    elif column and column.against and role == "pair":
        far = column.against.numbers
        both = [(i, x) for i, x in column.numbers.items() if i in far]
        scope.narrow(frozenset(i for i, x in both if holds(order, x, far[i], far[i])))
        return piece._replace(other_key=column.against.key)
    elif column and role == "commonest" and column.type == "number":
        return piece._replace(key=column.key)
    return piece


def _slot(scope: Scope, slot: Slot, hand: Hand) -> list[Piece]:
    name, tag = slot.name, slot.tag
    if name[0].isupper():
        return _field(scope, slot, hand)
    if name == "other":
        return _other(scope, slot, hand)
    if name in SLOTS:
        pieces = SLOTS[name](scope, hand, slot)
        if tag.role in (None, "bound"):
            return pieces
    elif slot.form and name in _KINDS:
        pieces = about(scope, name, rule(name, slot.form))[0]
    else:
        pieces = say(scope, rule(name, slot.form), hand)
    if slot.ending:
        pieces[0] = Piece(_with_ending(scope, pieces[0].text, slot.ending), *pieces[0][1:])
    if tag.role and pieces:
        return [_tagged(scope, " ".join(x.text for x in pieces if x.text), tag, hand)]
    return pieces


def _with_ending(scope: Scope, text: str, ending: str) -> str:
    """The endings "s" and "v" are a finite verb's, in the singular and the plural."""
    if ending in ("s", "v") and scope.draft.is_past:
        ending = "ed"
    ending = "pl" if ending == "flips" else ending
    return text if ending in ("", "v", "flip", "or") else inflected(text, ending)


def _field(scope: Scope, slot: Slot, hand: Hand) -> list[Piece]:
    name = slot.name
    name = hands.DIRECTED[name][hand.order == MORE] if name in hands.DIRECTED else name
    word = scope.draft.dice.pick(hand.fields.get(name, ()))
    if name == "Ask":
        return say(scope, parse(word), hand)
    before, mark, text = word.rpartition("^")
    if before and slot.ending not in ("pl", "est"):  # The verb is the silent part.
        before = _with_ending(scope, before.strip(), slot.ending)
    else:
        text = _with_ending(scope, text, slot.ending)
    if not hand.link:
        usual = "key" if name in ("Noun", "Count") else SILENT
        tag = slot.tag if slot.tag.role else slot.tag._replace(role=usual)
        return pieces_of(before + mark + text, _tagged(scope, text, tag, hand))
    is_back, name = name.startswith("Back"), name.removeprefix("Back")
    own = hand.link.converse if is_back else hand.link
    links = [own] if own.name == ALIEN else scope.draft.world.fitting[word]
    if slot.ending == "or":
        second = _second_word(scope, word, name)
        text, links = f"{text} or {second}", [*links, *scope.draft.world.fitting[second]]
    hand.followed = [link.converse for link in links] if is_back else links
    links = [link.converse for link in links] if slot.ending.startswith("flip") else links
    is_verbal = text.split()[0].endswith(("ing", "ed")) or text.endswith("n by")
    usual = "sideways" if "sideways" in own.marks else "participle" if is_verbal else "preposition"
    role = _RELATING.get(name, usual)
    piece = Piece(text, role, relations=stored(links), is_option=slot.tag.is_option)
    hand.tally = piece if role == "without" else hand.tally
    return pieces_of(before + mark + text, piece)


def _second_word(scope: Scope, first: str, field: str) -> str:
    """One for another of the target's relations, as "under" in "on or under"."""
    world = scope.draft.world
    links = world.group_of[scope.target].links["relation"]
    if "^" in first or first not in world.fitting:
        raise UnfitError
    others = [link for link in links if link not in world.fitting[first]]
    words = [word for link in others for word in link.fields.get(field, ()) if "^" not in word]
    return scope.draft.dice.pick(words)


def _other(scope: Scope, slot: Slot, hand: Hand) -> list[Piece]:
    """What is at the other end, by the rule that the slot's form names."""
    world = scope.draft.world
    far = scope.draft.dice.pick(world.group_of[hand.far].members) if hand.others else hand.far
    inner = Scope(scope.draft, far, far, world.everything, scope.depth + 1, True)
    pieces = say(inner, rule(slot.form or "argument"), Hand(inner.facts()))
    members = inner.result()
    if hand.others & members or members == {scope.target}:
        raise UnfitError
    hand.others |= members
    return pieces


def _bracket(scope: Scope, bracket: Bracket, hand: Hand) -> list[Piece]:
    kind, draft = bracket.kind, scope.draft
    is_single = kind in ("1", "d")
    target, aim = scope.target, scope.target if is_single else scope.aim
    if kind in ("!", "+", "2"):
        target = aim = scope.peer()
        if kind == "!" and draft.is_astray and not scope.is_sure and draft.dice.chance(0.6):
            target = aim = scope.target
    elif kind == "*":
        draft.rivals = draft.rivals or draft.dice.sample([scope.target, scope.peer()], 2)
        target = aim = draft.rivals[len(draft.options)]
    is_sure = scope.is_sure or kind not in ("", "=")
    if target != scope.target and draft.world.family == "photo" and not (hand.column or hand.link):
        hand = Hand(draft.world.group_of[target].facts)
    for _ in range(3 if is_single else 1):
        inner = Scope(draft, target, aim, draft.world.everything, scope.depth, is_sure)
        used, wanted_alien = len(draft.used), draft.wants_alien
        pieces = say(inner, bracket.inside, hand)
        members = inner.result()
        is_loose = not members or (kind == "d" and draft.dice.chance(0.05))
        if not is_single or len(members) == 1 or is_loose:
            break
        draft.used, draft.wants_alien = draft.used[:used], wanted_alien
    else:
        raise UnfitError
    _join(scope, kind, members)
    if kind == "*":
        rival = draft.rivals[1 - len(draft.options)]
        telling = [x for x in pieces if x.role in ("name", "value", "flag", "via")]
        piece = draft.dice.pick([x for x in telling if rival not in x.objects][-1:])
        pieces[pieces.index(piece)] = piece._replace(is_option=True)
        draft.options.append((piece.text, members))
    return [OPEN, *pieces, CLOSE] if kind == "d" and not draft.world.entity else pieces


def _join(scope: Scope, kind: str, members: frozenset[int]) -> None:
    if kind in ("2", "="):
        scope.draft.second = members
    elif kind == "!":
        scope.narrow(scope.draft.world.everything - members)
    elif kind == "+" or (kind == "*" and scope.draft.options):
        if members & scope.last and (members <= scope.last or scope.last <= members):
            raise UnfitError
        scope.last |= members
        scope.members = scope.before & scope.last
    else:
        scope.before, scope.last = scope.members, members
        scope.members &= members
