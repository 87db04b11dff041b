"""CLOSURE's seven templates, which combine "the same ... as" with CLEVR's other constructions.

Each template has one family per choice of attributes; a family's name is its template's.
"""

import itertools
from collections.abc import Iterator

from glt_tf.tasks.clevr.generator.families import Family, beside, beside_words
from glt_tf.tasks.clevr.generator.meanings import (
    NAMES,
    Both,
    Count,
    Either,
    Equal,
    Exist,
    Query,
    Relate,
    Same,
    Some,
    The,
)


def _families() -> Iterator[Family]:
    for name in NAMES:
        hide = (name,)
        same = f"the same {name} as the <1>"
        others = Same(name, The(1, hide=hide))
        yield Family(
            "embed_spa_mat",
            Exist(Some(0, Same(name, The(1, beside(2), hide)), hide)),
            f"is there a <0> that is {same} <R2> the <2> ?",
        )
        yield Family(
            "embed_mat_spa",
            Exist(Some(0, Relate(The(2, others, hide)))),
            f"is there a <0> <R2> the <2> that is the same {name} as <1> ?",
        )
        for related in (False, True):
            yield Family(
                "or_mat_spa" if related else "or_mat",
                Count(Either(Some(0, beside(3, related), least=1), Some(2, others, hide))),
                f"""how many things are [either] <0s> {beside_words(3, related, "are")}
                or <2s> that are {same} ?""",
            )
    for name, asked in itertools.permutations(NAMES, 2):
        same = f"the same {name} as the <1>"
        others = Same(name, The(1, hide=(name,)))
        yield Family(
            "and_mat_spa",
            Query(asked, The(0, Both(others, beside(2)), hide=(name, asked))),
            f"what is the {asked} of the <0> that is <R2> the <2> and is {same} ?",
        )
        for related in (False, True):
            yield Family(
                "compare_mat_spa" if related else "compare_mat",
                Equal(
                    Query(asked, The(0, others, hide=(name, asked))),
                    Query(asked, The(2, beside(3, related), hide=(asked,))),
                ),
                f"""there is another <0> that is {same} ;
                does it have the same {asked} as the <2> {beside_words(3, related)} ?""",
            )


CLOSURE_FAMILIES: tuple[Family, ...] = tuple(_families())
