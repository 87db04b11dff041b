import collections
import functools
import re

import numpy as np
import pytest

from glt_tf.data.tokenizer import Vocabulary
from glt_tf.tasks.clevr import world
from glt_tf.tasks.clevr.generated_data import generated_data
from glt_tf.tasks.clevr.generator.examples import as_examples, spoken_words
from glt_tf.tasks.clevr.generator.families import CLEVR_FAMILIES, CLOSURE_FAMILIES
from glt_tf.tasks.clevr.generator.questions import QuestionGenerator
from glt_tf.tasks.clevr.generator.scenes import sample_scenes
from glt_tf.tasks.clevr.programs import Step, execute, run_steps
from glt_tf.tasks.clevr.questions import CLOSURE_TEMPLATES, read_questions
from glt_tf.tasks.clevr.scenes import Scene

CLEVR, CLOSURE = QuestionGenerator(CLEVR_FAMILIES), QuestionGenerator(CLOSURE_FAMILIES)
BOTH = pytest.mark.parametrize("generator", [CLEVR, CLOSURE], ids=["clevr", "closure"])
SCENES = sample_scenes(np.random.default_rng(0), 500)
GRAPHS = [Scene.from_record(SCENES.record(index)) for index in range(len(SCENES))]
VALUES = [value for name in ("size", "color", "material") for value in world.ATTRIBUTES[name]]
ADJECTIVE = re.compile(rf"\b({'|'.join(VALUES)}|tiny|big|matte|metallic|shiny) ")
RELATION = r"(to the |on the )?(left|right)( side)? of|in front of|behind"


def sample(generator, count):
    return generator.sample(np.random.default_rng(1), SCENES, count)


def rows(generator, count):
    """Each question's text, program, scene and answer."""
    for group in sample(generator, count):
        for row, answer in enumerate(group.answers):
            text, scene = generator.wording.text(group.words[row]), GRAPHS[group.choices.scene[row]]
            yield text, group.program(row), scene, world.ANSWERS[answer]


def abstract(text):
    """The wording without its attribute and relation words."""
    text = " ".join(re.findall(r"\w+|;", text.lower()))
    return abstract_nouns(ADJECTIVE.sub("", text))


@functools.cache
def abstract_nouns(text):
    text = re.sub(r"\b(cube|block|sphere|ball|cylinder|thing|object)(s?)\b", r"NOUN\2", text)
    return re.sub(r"\b(size|color|material|shape)\b", "ATTRIBUTE", re.sub(RELATION, "SIDE", text))


@functools.cache
def wordings(generator, count):
    groups = sample(generator, count)
    return {abstract(generator.wording.text(words)) for group in groups for words in group.words}


def test_the_families():
    assert len({group.family.name for group in sample(CLEVR, 90)}) == len(CLEVR_FAMILIES) == 90
    assert {family.name for family in CLOSURE_FAMILIES} == set(CLOSURE_TEMPLATES)


@pytest.mark.parametrize("count", [1, 7, 91, 1000])
def test_the_count_is_exact(count):
    assert sum(len(group.answers) for group in sample(CLEVR, count)) == count


@BOTH
def test_the_executor_agrees_and_the_text_names_the_programs_values(generator):
    plain = {word: name for name, words in world.SYNONYMS.items() for word in words}
    values = {*world.ANSWERS, *world.RELATIONS}
    for text, program, scene, answer in rows(generator, 2700):
        assert execute(program, scene) == answer, text
        words = re.findall(r"(\w+?)s?\b", text.lower().replace("how big", ""))
        said = [plain.get(word, word) for word in words]
        used = [value for step in program for value in step.values]
        assert sorted(word for word in said if word in values) == sorted(used), text


def mixes_same_with_another_construction(program):
    verbs = {step.function.split("_")[0] for step in program}
    return "same" in verbs and bool(verbs & {"relate", "union", "intersect", "equal"})


def test_only_closure_combines_same_with_other_constructions():
    assert not any(mixes_same_with_another_construction(row[1]) for row in rows(CLEVR, 900))
    assert all(mixes_same_with_another_construction(row[1]) for row in rows(CLOSURE, 200))


def test_the_training_stream_holds_no_closure_question():
    """Checked on the tokens that the model gets, apart from the families' own account."""
    data = generated_data(Vocabulary.build((), (), stop_words=()), 900, seed=0)
    words = np.array(data.vocabulary.words)

    def texts(tokens):
        return {
            abstract(" ; ".join(" ".join(words[s[s > 0]]) for s in q if s.any())) for q in tokens
        }

    seen = texts(data.make_block(0).tokens[::4]) | texts(data.validation.tokens)
    assert len(seen) > 200
    assert seen <= wordings(CLEVR, 90_000)
    assert not seen & wordings(CLOSURE, 2000)
    matching = [
        text for text in seen if re.search(r"that (is|are|has|have) (made of )?the same", text)
    ]
    assert matching
    assert not [text for text in matching if re.search(r"SIDE|\bor\b|\band\b|same.*same", text)]


def test_the_wording_covers_real_clevr(real_data):
    ours = wordings(CLEVR, 90_000)
    real = (real_data / "clevr/question_texts.txt").read_text().splitlines()
    assert np.mean([abstract(text) in ours for text in real]) >= 0.99


def test_the_wording_covers_real_closure(real_data):
    real = {abstract(question.text) for question in read_questions(real_data / "closure_few_shot")}
    assert real == wordings(CLOSURE, 2000)


def test_answers_are_balanced_in_every_family():
    for group in sample(CLEVR, 90 * 240):
        tallies = collections.Counter(group.answers).most_common()
        if "count" in group.family.name:
            assert tallies[0][1] < 0.5 * 240, group.family.name
        else:
            assert len(tallies) > 1
            assert tallies[0][1] - tallies[-1][1] <= 1, group.family.name


def test_few_relations_are_needless():
    """A relation is needless if the whole scene in its place gives the same objects."""
    needless = []
    for _, program, scene, _ in rows(CLEVR, 1800):
        results = run_steps(program, scene)
        for index, step in enumerate(program):
            if step.function == "relate" and program[index + 1].function.startswith("filter"):
                end = index + 1
                while program[end + 1].function.startswith("filter"):
                    end += 1
                without = [*program[:index], Step("scene", (), ()), *program[index + 1 : end + 1]]
                needless.append(run_steps(without, scene)[end] == results[end])
    print(f"needless relations: {np.mean(needless):.1%}")
    assert np.mean(needless) < 0.15


@BOTH
def test_tokens_and_objects_equal_those_read_from_text_and_json(generator):
    vocabulary = Vocabulary.build(spoken_words(generator.wording), world.ANSWERS[::-1])
    examples = as_examples(sample(generator, 270), SCENES, generator.wording, vocabulary)
    batch, answers = examples.batch(slice(None))
    for row, (text, _, scene, answer) in enumerate(rows(generator, 270)):
        tokens = [
            sentence[sentence > 0].tolist() for sentence in batch.tokens[row] if sentence.any()
        ]
        assert tokens == vocabulary.encode(text).sentences
        assert vocabulary.answers[answers[row]] == answer
        objects = batch.objects[row, : batch.num_objects[row]]
        np.testing.assert_allclose(objects, scene.objects().matrix(), atol=1e-6)


def test_scenes_keep_clevrs_margins():
    assert {len(scene) for scene in GRAPHS} == set(range(3, 11))
    for scene in GRAPHS:
        assert np.diff(np.sort(scene.ground, axis=0), axis=0).min() > 0.399
