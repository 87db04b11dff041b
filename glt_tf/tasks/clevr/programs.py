"""CLEVR's functional programs: reading and running them.

Programs check generated data and score CLOSURE's ambiguous template. No model ever sees one.
"""

import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from glt_tf.core.errors import InputError
from glt_tf.tasks.clevr.scenes import Scene


class Step(NamedTuple):
    function: str
    inputs: tuple[int, ...]  # earlier steps
    values: tuple[str, ...]


def parse_program(steps: Any) -> tuple[Step, ...]:
    """Reads steps keyed `function` or `type`, with `value_inputs` or `side_inputs`."""
    try:
        return tuple(
            Step(
                str(step.get("function") or step["type"]),
                tuple(map(int, step.get("inputs") or ())),
                tuple(map(str, step.get("value_inputs") or step.get("side_inputs") or ())),
            )
            for step in steps or ()
        )
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        raise InputError('the program is not a list of steps with a "function" each') from None


def execute(program: Sequence[Step], scene: Scene) -> str:
    """The program's answer on `scene`."""
    return _as_answer(run_steps(program, scene)[-1] if program else None)


def readings(
    program: Sequence[Step], scene: Scene, results: Sequence[Any] = ()
) -> Iterator[tuple[tuple[int, ...], str | None]]:
    """Every way to run a program in which "unique" may get several objects, or none.

    Each is the objects that were chosen, and the answer or None. `results` are of the first steps.
    """
    results = list(results)
    for step in program[len(results) :]:
        arguments = [results[earlier] for earlier in step.inputs]
        if step.function == "unique" and len(arguments[0]) != 1:
            for index in sorted(arguments[0]):
                for chosen, answer in readings(program, scene, [*results, frozenset([index])]):
                    yield (index, *chosen), answer
            if not arguments[0]:
                yield (), None
            return
        results.append(_apply(step, arguments, scene))
    yield (), _as_answer(results[-1])


def _as_answer(result: object) -> str:
    if isinstance(result, bool):
        return "yes" if result else "no"
    if not isinstance(result, int | str):
        raise InputError("the program does not end in an answer")
    return str(result)


def run_steps(program: Sequence[Step], scene: Scene) -> list[Any]:
    """Every step's result. One object is a set with one member."""
    results: list[Any] = []
    for index, step in enumerate(program):
        try:
            results.append(_apply(step, [results[earlier] for earlier in step.inputs], scene))
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"program step {index} ({step.function}) fails: {error}") from None
    return results


def second_reading(program: Sequence[Step]) -> tuple[Step, ...]:
    """An embed_mat_spa program with "that is the same ... as" moved to the first noun.

    "Is there an X left of the Y that is the same size as Z?" then asks for an X that is left of
    any Y and is the same size as Z.
    """
    functions = [step.function for step in program]
    same = next((i for i, name in enumerate(functions) if name.startswith("same_")), len(program))
    if "relate" not in functions[same:]:
        raise InputError("the program is not of the template embed_mat_spa")
    relate = functions.index("relate", same)
    steps = [*program[: same + 1], Step("scene", (), ())]

    def chain(more: Sequence[Step]) -> None:
        for step in more:
            if step.function != "unique":
                steps.append(step._replace(inputs=(len(steps) - 1,)))

    chain(program[same + 1 : relate + 1])
    steps.append(Step("intersect", (same, len(steps) - 1), ()))
    chain(program[relate + 1 :])
    return tuple(steps)


_ON_RESULTS: dict[str, Any] = {
    "count": len,
    "exist": bool,
    "intersect": operator.and_,
    "union": operator.or_,
    "less_than": operator.lt,
    "greater_than": operator.gt,
}


def _apply(step: Step, arguments: list[Any], scene: Scene) -> Any:
    verb, _, attribute = step.function.partition("_")
    everything = frozenset(range(len(scene)))

    def having(value: str) -> frozenset[int]:
        return frozenset(i for i in everything if scene.attribute(i, attribute) == value)

    if step.function in _ON_RESULTS:
        return _ON_RESULTS[step.function](*arguments)
    if verb == "scene":
        return everything
    if verb == "equal":
        return operator.eq(*arguments)
    (members,) = arguments
    if verb == "filter":
        return members & having(step.values[0])
    if verb == "relate":
        return frozenset().union(*(scene.related(index, step.values[0]) for index in members))
    if verb not in ("unique", "query", "same"):
        raise ValueError("unknown function")
    if len(members) != 1:
        raise ValueError(f"it needs one object and has {len(members)}")
    if verb == "unique":
        return members
    value = scene.attribute(min(members), attribute)
    return value if verb == "query" else having(value) - members
