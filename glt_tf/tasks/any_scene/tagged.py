"""A generated question, with what the reader should make of each of its words."""

from typing import NamedTuple

from glt_tf.tasks.any_scene.roles import SILENT

Order = tuple[int, int, int]  # whether it keeps what is greater, equal and less


class Piece(NamedTuple):
    """One or more words. The first has the role, and the others are joined to it.

    Attributes:
        text: As it is typed.
        role: One of `roles.ROLES`.
        objects: Those that have the label that it names. Empty if the scene lacks the label.
        label: The scene's spelling of that label.
        key: The key that it names or implies, as the scene spells it.
        other_key: What a "pair" compares `key` with.
        order: What it keeps under `key`, or of a count. A flag is greater if true, less if false.
        relations: The relations that it follows, each with whether it does so backwards.
        is_option: Whether it is one of the answers that the question offers.
    """

    text: str
    role: str = SILENT
    objects: tuple[int, ...] = ()
    label: str = ""
    key: str = ""
    other_key: str = ""
    order: Order = (0, 0, 0)
    relations: tuple[tuple[str, bool], ...] = ()
    is_option: bool = False


class Tagged(NamedTuple):
    """A question and its answer.

    Attributes:
        pieces: Its words.
        reading: One of `roles.READINGS`.
        answer: Its items as the scene spells them, "yes" or "no", or a plain number. Under a
            key that every scene has, such as `roles.WHICH`, they are the objects' indices.
        asked: The key whose values are given, counted or added up.
        definite: For each phrase that should fit one object: its first piece after any article,
            its noun, and its last piece.
        offered: For a reply to "Which one?", the objects that it chooses among.
        kind: The construction, by which errors are counted.
    """

    pieces: tuple[Piece, ...]
    reading: str
    answer: tuple[str, ...] = ()
    asked: str = ""
    definite: tuple[tuple[int, int, int], ...] = ()
    offered: tuple[int, ...] = ()
    kind: str = ""

    @property
    def text(self) -> str:
        return " ".join(piece.text for piece in self.pieces)
