import collections
import re
import tarfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glt_tf.core.errors import InputError
from glt_tf.data.stream import Position, Stream
from glt_tf.data.tokenizer import Vocabulary
from glt_tf.tasks.stories import ibabi
from glt_tf.tasks.stories.files import parse_stories, read_stories
from glt_tf.tasks.stories.story_data import babi_split, story_data
from glt_tf.tasks.stories.text import output_text, output_words, split_story
from glt_tf.tasks.stories.three_facts import three_fact_questions

BABI = """1 Mary got the milk.
2 What is Mary carrying? \tmilk\t1
3 Mary took the apple.
4 What is Mary carrying?\tmilk,apple\t1 3
1 John went to the office.
2 Where is John?
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("tab", ["\t", "    "])
def test_a_file_is_read_however_it_was_saved(tmp_path, encoding, tab):
    path = tmp_path / "qa8_lists_test.txt"
    path.write_text(BABI.replace("\t", tab) + "\n", encoding, newline="\r\n")
    rows = [(len(q.story), q.text, q.answer, q.kind) for q in read_stories(path)]
    carrying = "What is Mary carrying?"
    assert rows == [
        (1, carrying, "milk", "qa8"),
        (2, carrying, "milk,apple", "qa8"),
        (1, "Where is John?", None, "qa8"),
    ]


def test_the_archive_and_its_folder_give_the_largest_english_set(tmp_path):
    for name, copies in {"en/qa1": 1, "en-10k/qa1": 2, "hn-10k/qa1": 3, "en/qa10": 4}.items():
        path = tmp_path / "tasks" / f"{name}_x_train.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(BABI * copies)
    with tarfile.open(tmp_path / "babi.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "tasks", "tasks")
    for path in (tmp_path / "babi.tar.gz", tmp_path / "tasks"):
        kinds = collections.Counter(q.kind for q in read_stories(path, "train"))
        assert kinds == {"qa1": 6, "qa10": 12}
        with pytest.raises(InputError, match="no train file for task 2"):
            list(read_stories(path, "train", [2]))
    (tmp_path / "babi.tar.gz").write_bytes((tmp_path / "babi.tar.gz").read_bytes()[:99])
    with pytest.raises(InputError, match="not a readable archive"):
        list(read_stories(tmp_path / "babi.tar.gz"))


@given(st.lists(st.lists(st.sampled_from([*"12 \t?.,", "Mary", "é"]), max_size=8).map("".join)))
def test_any_lines_give_questions_with_a_story_or_a_problem(lines):
    assert all(q.story or q.problem for q in parse_stories(lines, "file", None))


@pytest.mark.parametrize(
    "text",
    [
        "Mary ran. John sat.",
        "1 Mary ran.\r\n2 Where is Mary?\tout\t1\r\n3 John sat.\r\n",
        "1. Mary ran.\n\n2) John sat.",
        "Mary\nran. John\n  sat.",
    ],
)
def test_a_story_may_be_numbered_or_wrapped(text):
    assert split_story(text) == ("Mary ran.", "John sat.")


def test_the_limits_of_a_story():
    assert len(split_story("mary ran\n" * 1000)) == 1000
    for text, message in ((" \n...", "empty"), ("Mary ran. " * 1001, "limit")):
        with pytest.raises(InputError, match=message):
            split_story(text)


@pytest.mark.parametrize("text", ["milk,apple", "guest bedroom", "Which one, red or blue?"])
def test_outputs_come_back_as_they_went_in(text):
    asks = text.endswith("?")
    assert output_text([*output_words(text, asks), "junk"]) == (text, asks)


def solve(q):
    """The answer after any reply, and how many things the question could mean, from the text."""
    story, words = " ".join(q.story), re.findall(r"\w+", f"{q.text} {q.feedback or ''}")
    if q.kind == "iqa1":
        places = dict(re.findall(r"(\w+) \w+ (?:back )?to the (\w+)", story))
        women = {"Emily", "Julie", "Mary", "Sandra"}
        fit = [p for p in places if words[2] in (p, "she" if p in women else "he")]
        return places[next(p for p in fit if len(fit) == 1 or p in words)], len(fit)
    if q.kind == "iqa4":
        facts = re.findall(r"The ([\w ]+) is (\w+) of the ([\w ]+)\.", story)
        named, side = re.fullmatch(r"What is the (.+) (\w+) of\?|.*", q.text).groups()
        if not named:
            side, named = re.fullmatch(r"What is (\w+) of the (.+)\?", q.text).groups()
            facts = [fact[::-1] for fact in facts]
        fit = [(a, b) for a, d, b in facts if d == side and a.endswith(named)]
        return next(b for a, b in fit if len(fit) == 1 or a.split()[0] in words), len(fit)
    held = set()
    for verb, thing in re.findall(
        rf"{words[4 + ('special' in words)]} (\w+) (?:up |down )?the (\w+)", story
    ):
        held = held | {thing} if verb in ("got", "took", "grabbed", "picked") else held - {thing}
    told = [sentence for sentence in q.story if "special" in sentence]
    if "special" in words:
        held &= set(re.findall(r"\w+", told[0]) if told else words)
    return ("none", "one", "two", "three", "four")[len(held)], 1 + ("special" in words and not told)


@pytest.mark.parametrize("task", ibabi.TASKS)
def test_ibabi_is_right_and_its_wording_gives_nothing_away(task):
    train, test = (ibabi.ibabi_questions(task, part, 500, 0.3, 0) for part in ("train", "test"))
    assert not {q.story for q in train} & {q.story for q in test}
    for q in train:
        answer, readings = solve(q)
        assert (answer, readings > 1) == (q.answer, bool(q.clarification))
    vague = {q.text for q in train + test if q.clarification}
    clear = [q.text in vague for q in train if not q.clarification]
    assert (len(clear), np.mean(clear)) == (350, pytest.approx(0.5, abs=0.08))
    again = parse_stories(ibabi.as_lines(test), "file", f"iqa{task}")
    fields = ("story", "text", "answer", "clarification", "feedback")
    for written, read in zip(test, again, strict=True):
        assert [getattr(read, n) for n in fields] == [getattr(written, n) for n in fields]


def test_batches_hold_stories_of_about_one_length_and_miss_none():
    questions = three_fact_questions(640, 0)
    data = story_data((questions, questions[:5]), Vocabulary.build((), (), ()), 5, 130)
    stream, position, sizes, padded = Stream(data.make_block, 32, 0), Position(), [], 0
    while position.block == 0:
        batch, _, position = stream.take(position, 1000)
        sizes += batch.num_objects.tolist()
        padded += batch.objects[..., 0].size
    assert sorted(sizes) == sorted(len(q.story) for q in questions)
    assert padded < 1.3 * sum(sizes)


def test_real_babi_is_read_whole_and_validation_is_held_out(real_data):
    archive = real_data / "babi" / "tasks_1-20_v1-2.tar.gz"
    training, validation = babi_split([archive], [19], 0, 0)
    assert (len(training), len(validation)) == (9000, 1000)
    assert all(re.fullmatch("[nsew],[nsew]", q.answer) and len(q.story) == 5 for q in training)
