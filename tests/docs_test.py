"""The docs' Python examples run, their commands' flags exist, and their links lead somewhere."""

import contextlib
import functools
import re
import runpy
import shlex
import shutil
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from glt_tf.commands.main import COMMANDS
from tests.serving.servers import Server
from tests.support import CHECKOUT

PAGES = [
    path.relative_to(CHECKOUT).as_posix()
    for pattern in ("README.md", "CHANGELOG.md", "docs/**/*.md", "glt_tf/**/*.md")
    for path in sorted(CHECKOUT.glob(pattern))
]

# Some examples only define a class. These lines follow their page, and use them.
USES = {
    "docs/guide/extending.md": """
config = glt_tf.GLTConfig(composition="summed")
settings = glt_tf.TrainSettings(max_examples=20000, average_decay=0)
glt_tf.train_model("runs/first", config, settings, glt_tf.DataSettings(task="first_word"))
assert glt_tf.load("runs/first").answer("jam tea").answer == "jam"
""",
}


@functools.cache
def tokens(page):
    return MarkdownIt().enable("table").parse((CHECKOUT / page).read_text("utf-8"))


def blocks(page, language):
    return [token for token in tokens(page) if token.type == "fence" and token.info == language]


def program(page):
    """The page's Python blocks as one program, each on the lines that it has in the page."""
    text = ""
    for block in blocks(page, "python"):
        text += "\n" * (block.map[0] + 1 - text.count("\n")) + block.content
    return text + USES.get(page, "")


def registers(page):
    """A registration lasts as long as its process, so such a page needs one of its own."""
    return "glt_tf.register_" in program(page)


def needs_server(page):
    return "localhost:850" in program(page)


EXAMPLES = [
    pytest.param(page, marks=[pytest.mark.slow] if registers(page) or needs_server(page) else [])
    for page in PAGES
    if blocks(page, "python")
]


@pytest.mark.parametrize("page", EXAMPLES)
def test_a_pages_python_examples_run_and_answer(page, tmp_path, monkeypatch, capfd, request):
    shutil.copytree(CHECKOUT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    script, text = tmp_path / "page.py", program(page)
    with contextlib.ExitStack() as stack:
        if needs_server(page):  # It is on free ports, in place of the default ones.
            server = stack.enter_context(Server(request.getfixturevalue("exported")))
            for default, port in zip((8500, 8501), server.ports, strict=True):
                text = text.replace(f"localhost:{default}", f"127.0.0.1:{port}")
        script.write_text(text, "utf-8")
        if registers(page):
            subprocess.run([sys.executable, script], check=True)
        else:
            runpy.run_path(str(script), run_name="__main__")
    # A question that is no longer answered raises nothing, but its example prints None.
    assert not re.search(r"\bNone\b", capfd.readouterr().out)


def shell_commands(page):
    """Each `glt` or `python -m` command in the page's shell blocks, as a module and its words."""
    for block in blocks(page, "sh"):
        for line in block.content.replace("\\\n", " ").splitlines():
            if found := re.search(r"(?:^|\s)glt ((?:detector )?\w+)(.*)", line):
                yield COMMANDS[found[1]][0], shlex.split(found[2], comments=True)
            elif found := re.search(r"python -m (\w+\.[\w.]+)(.*)", line):
                yield found[1], shlex.split(found[2], comments=True)


@pytest.fixture
def flags_of(command):
    """From a module's name to the flags that its `--help` lists."""

    @functools.cache
    def listed(module):
        result = command(module, "--help")
        assert not result.status, result.err
        flags = {"--help"}
        for switch, name in re.findall(r"(?m)^ +(?:-\w, *)?--(\[no\])?(\w+)", result.out):
            flags |= {f"--{name}", f"--no{name}"} if switch else {f"--{name}"}
        return flags

    return listed


def test_the_shell_examples_use_flags_and_bundled_files_that_exist(flags_of):
    used = [
        (page, module, word)
        for page in PAGES
        for module, words in shell_commands(page)
        for word in words
        if word.startswith("--")
    ]
    assert len(used) > 100
    wrong = []
    for page, module, word in used:
        flag, _, value = word.partition("=")
        is_bundled = value.startswith(("examples/", "configs/"))
        if flag not in flags_of(module) or (is_bundled and not (CHECKOUT / value).exists()):
            wrong.append(f"{page}: {module} {word}")
    assert not wrong


def anchors(page):
    """As GitHub makes them from headings."""
    found = set()
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            anchor = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            repeats = (f"{anchor}-{number}" for number in range(1, len(found) + 1))
            found.add(next(x for x in (anchor, *repeats) if x not in found))
    return found


def relative_links(page):
    for token in tokens(page):
        for child in token.children or ():
            target = child.attrs.get("href") or child.attrs.get("src")
            if target and not re.match(r"\w+:", target):
                yield target


def test_relative_links_and_their_anchors_resolve():
    links = [(page, link) for page in PAGES for link in relative_links(page)]
    assert len(links) > 50
    broken = []
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = (CHECKOUT / page).parent / name if name else CHECKOUT / page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page}: {link}")
    assert not broken
