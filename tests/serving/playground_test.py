"""`glt serve` with no flags: `:ask` on the bundled models, and the playground in Chromium."""

import base64
import datetime
import gzip
import itertools
import json
import random

import jsonschema
import openpyxl
import pytest
import requests
from axe_playwright_python.base import AXE_SCRIPT
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from tests.serving.servers import Server, wait_for
from tests.support import CHECKOUT, PICTURE, SCENES, example_scenes, write_json, write_lines

KITCHEN = CHECKOUT / "examples" / "kitchen.json"
STORY = CHECKOUT / "examples" / "story.txt"
MARKUP = '<img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def url():
    with Server(None, "--rest_api_timeout_in_ms=300000") as server:
        wait_for(lambda: "playground is at http://127.0.0.1:" in server.log())
        yield server.targets["rest"]


def ask(url, model="auto", headers=None, **body):
    return requests.post(f"{url}/v1/models/{model}:ask", json=body, headers=headers)


@pytest.mark.parametrize(
    ("question", "reply", "flags", "about"),
    [
        (
            "What color is the mug?",
            None,
            {"scenes": KITCHEN},
            {"scene": json.loads(KITCHEN.read_text())},
        ),
        (
            "Who is the president?",
            None,
            {"scenes": SCENES, "image_index": 0},
            {"scene": example_scenes()[0]},
        ),
        (
            "What color is the cube?",
            "left",
            {"image": PICTURE},
            {"image": {"b64": base64.b64encode(PICTURE.read_bytes()).decode()}},
        ),
        ("Where is he?", "John", {"story": STORY}, {"story": STORY.read_text()}),
        ("2 + 3 * 4", None, {}, {}),
    ],
    ids=["labelled", "clevr", "picture", "story", "arithmetic"],
)
def test_ask_returns_what_the_command_prints(url, command, question, reply, flags, about):
    def rounded(text):
        return json.loads(text, parse_float=lambda number: pytest.approx(float(number), abs=2e-3))

    flags = flags | ({"feedback": reply} if reply else {})
    printed = rounded(command("ask", "--json", question=question, **flags).out)
    served = ask(url, question=question, feedback=reply, **about).json()
    assert served == printed and (served["tree"] or served["attention"])
    described = requests.get(f"{url}/openapi.json").json()
    jsonschema.validate(served, described | {"$ref": "#/components/schemas/Answer"})


@pytest.mark.parametrize(
    ("model", "body", "status", "cause"),
    [
        ("auto", {}, 400, '"question" must be text'),
        ("auto", {"question": "a", "picture": 1}, 400, "not a field"),
        ("auto", {"question": "a", "story": "b", "scene": {}}, 400, "only one"),
        ("auto", {"question": "Is it red?"}, 400, 'needs a "scene"'),
        ("auto", {"question": "a", "image": {"b64": "***"}}, 400, "base64"),
        ("auto", {"question": "a", "image": {"b64": "aGk"}}, 400, "not a PNG"),
        ("auto", {"question": "a" * 1001}, 400, "limit"),
        ("auto", {"question": "a", "scene": {"objects": [0] * 300_000}}, 413, "limit"),
        ("auto", {"question": "a", "scene": "[1\n 2]"}, 400, "line 2, column 2"),
        ("auto", {"question": "a", "scene": "7"}, 400, "object or a list"),
        ("babi", {"question": "a", "scene": {"objects": []}}, 400, 'needs a "story"'),
        ("other", {"question": "a"}, 404, "not found"),
    ],
)
def test_a_faulty_request_is_told_why(url, model, body, status, cause):
    response = ask(url, model, **body)
    assert response.status_code == status and cause in response.json()["error"]


def test_only_its_own_page_may_call_it(url):
    rebound = {"Origin": "http://other.example", "Host": "other.example"}
    for headers in ({"Origin": "http://other.example"}, {"Origin": "null"}, rebound):
        assert ask(url, headers=headers, question="1 + 1").status_code == 403
    assert ask(url, headers={"Origin": url}, question="1 + 1").json()["answer"] == "2"
    assert "frame-ancestors 'none'" in requests.get(url).headers["Content-Security-Policy"]


def read(url, name, content, **query):
    return requests.post(f"{url}/read", content, params={"name": name, **query})


def test_a_file_s_scene_keeps_its_glossary_and_its_numbers(url, tmp_path):
    content = '{"kinds": {"dish": ["mug"]}, "scenes": [{"objects": [{"name": "mug", "kg": 1.50}]}]}'
    opened = read(url, "../a.json.gz", gzip.compress(content.encode("utf-16"))).json()
    described = requests.get(f"{url}/openapi.json").json()
    jsonschema.validate(opened, described | {"$ref": "#/components/schemas/Opened"})
    assert '"kg": 1.50' in opened["text"] and '"dish": ["mug"]' in opened["text"]
    assert (
        "<td>1.50</td>"
        in ask(url, question="Count the mugs.", scene=opened["text"], html=True).text
    )

    book = openpyxl.Workbook()
    for row in (["name", "due"], ["rent", datetime.date(2031, 3, 4)]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    opened = read(url, "a.xlsx", (tmp_path / "a.xlsx").read_bytes()).json()
    assert json.loads(opened["text"])["rows"] == [{"name": "rent", "due": "2031-03-04"}]


@pytest.mark.parametrize(
    ("name", "content", "query", "cause"),
    [
        ("", b"", {}, "give the file's name"),
        ("a.json", b'{"objects": []}', {"scene": "-1"}, "give the file's name"),
        ("a.json", b'{"objects": []}', {"scene": 1}, "a.json: has no scene 1"),
        ("a.json", b'{"objects": [1 2]}', {}, "a.json, line 1, column 16"),
        ("a.json", b'{"objects": [{"size": 1}]}', {}, 'a.json, scene 1: object 0 has no "name"'),
        ("a.zip", b"no zip", {}, "a.zip: cannot be unpacked"),
        ("a.csv.gz", gzip.compress(bytes(20 << 20)), {}, "a.csv.gz: unpacks to over"),
        ("a.txt", b" ", {}, "a.txt: the story is empty"),
    ],
    ids=["unnamed", "negative", "absent", "syntax", "nameless", "zip", "packed", "empty"],
)
def test_a_faulty_file_is_told_why(url, name, content, query, cause):
    response = read(url, name, content, **query)
    assert response.status_code == 400 and response.json()["error"].startswith(cause)


class Page:
    def __init__(self, browser):
        self.browser, self.run = browser, browser.execute_script

    def __getitem__(self, id_):
        return self.browser.find_element(By.ID, id_)

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(x => x.textContent)"
        return self.run(script, selector)

    def boxes(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])]"
        return self.run(f"{script}.map(x => x.getBoundingClientRect().toJSON())", selector)

    def value(self, id_):
        return self[id_].get_attribute("value")

    def focused(self):
        return self.browser.switch_to.active_element

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        wait_for(lambda: self.run("return [innerWidth, innerHeight]") == [width, height])

    def paste(self, id_, text):
        self.run("arguments[0].focus(); arguments[0].select()", self[id_])
        self.browser.execute_cdp_cmd("Input.insertText", {"text": text})

    def wait(self):
        wait_for(lambda: self["ask"].text == "Ask")

    def choose(self, id_, text):
        Select(self[id_]).select_by_visible_text(text)
        self.wait()

    def said(self):
        self.wait()
        return self["error"].text or self.texts(".answer strong")[0]

    def ask(self, question, field="question"):
        self.paste(field, question)
        self[field].send_keys(Keys.ENTER)
        return self.said()

    def drop(self, path):
        drag = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
        self.run("addEventListener('drop', () => (window.dropped = true)); window.dropped = false")
        for kind in ("dragEnter", "dragOver", "drop"):
            event = {"type": kind, "x": 5, "y": 5, "data": drag}
            self.browser.execute_cdp_cmd("Input.dispatchDragEvent", event)
        wait_for(lambda: self.run("return window.dropped"))
        self.wait()

    def click_at(self, x, y):
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(int(x), int(y)).click()
        actions.perform()

    def shows(self, selector, within=None):
        """Whether all of these are on the screen, or within the element that scrolls them."""
        frame = {"top": 0, "left": 0} | self.run("return {right: innerWidth, bottom: innerHeight}")
        frame, boxes = self.boxes(within)[0] if within else frame, self.boxes(selector)
        return bool(boxes) and all(
            box[low] >= frame[low] - 1 and box[high] <= frame[high] + 1
            for box in boxes
            for low, high in (("top", "bottom"), ("left", "right"))
        )

    def serious_findings(self):
        self.run(f"if (!window.axe) {{{AXE_SCRIPT}\n}}")
        found = self.browser.execute_async_script(
            "axe.run({resultTypes: ['violations']}).then(x => arguments[0](x.violations))"
        )
        serious = (x for x in found if x["impact"] in ("serious", "critical"))
        return [(x["id"], x["nodes"][0]["html"]) for x in serious]


@pytest.fixture
def page(browser, url):
    page = Page(browser)
    browser.set_script_timeout(120)
    page.resize(1300, 800)
    browser.get_log("browser")
    browser.get(url)
    page.wait()
    yield page
    page.run("sessionStorage.clear()")


def test_every_example_is_answered_in_view_on_a_phone(page, url):
    page.resize(360, 740)
    said = {}
    for title in page.texts("#example option:enabled"):
        page.choose("example", title)
        assert len(page.all("#suggestions button")) > 1
        page["question"].send_keys(Keys.ENTER)
        said[title] = page.said().split(":")[0]
        assert page.shows(".answer"), said
        assert said[title] in page.texts("[role=status]")[0]
        assert page.run("return document.documentElement.scrollWidth") <= 360
    expected = ["blue", "Which mug", "61000", "blue", "2", "Who do you mean", "bakery", "14"]
    assert list(said.values()) == expected and {"A table", "A note"} < said.keys()
    loaded = page.run("return performance.getEntriesByType('resource').map(x => x.name)")
    assert all(name.startswith(url) for name in loaded) and not page.browser.get_log("browser")


@pytest.mark.parametrize("example", ["An ambiguous question", "A table", "A picture", "A note"])
def test_axe_finds_nothing_serious(page, example):
    page.choose("example", example)
    page["ask"].click()
    assert page.said() and not page["error"].text
    assert page.serious_findings() == []


def test_a_clarification_is_answered_by_typing_clicking_or_a_key(page):
    for reply, answer in (
        (lambda: page.focused().send_keys("the white one", Keys.ENTER), "0.3"),
        (lambda: ActionChains(page.browser).click(page.all("g.candidate")[0]).perform(), "0.4"),
        (lambda: page.all("tr.candidate")[0].click(), "0.4"),
        (lambda: page.all("#candidates button")[1].send_keys(Keys.ENTER), "0.3"),
    ):
        assert page.ask("What is the weight of the mug?").startswith("Which mug")
        assert page.focused() == page["reply"]
        reply()
        assert page.said() == answer and not page["reply"].is_displayed()
        assert page.focused() == page["question"]


def test_a_click_where_two_cubes_overlap_means_the_front_one(page, real_data):
    page.drop(real_data / "clevr/images/train/CLEVR_train_000056.png")
    for y, answer in ((110, "red"), (70, "green")):  # in pixels of the picture
        assert page.ask("What color is the cube?").startswith("Which")
        (box,) = page.boxes(".viewport")
        page.click_at(box["x"] + 280 * box["width"] / 480, box["y"] + y * box["width"] / 480)
        assert page.said() == answer


def test_a_box_within_another_can_be_clicked(page):
    boxes = {"red": [40, 40, 20, 20], "blue": [0, 0, 100, 100]}
    mugs = [{"name": "mug", "color": color, "box": box} for color, box in boxes.items()]
    page.paste("scene", json.dumps({"objects": mugs}))
    assert page.ask("What color is the mug?").startswith("Which")
    (box,) = page.boxes('[data-object="0"] .glow')
    page.click_at(box["x"] + 9, box["bottom"] - 9)
    assert page.said() == "red"


def test_a_reply_is_about_what_is_on_the_screen(page):
    assert page.ask("What is the weight of the mug?").startswith("Which mug")
    page.paste("scene", page.value("scene").replace("0.3", "0.7"))
    assert page.ask("the white one", "reply") == "0.7"

    page.ask("What is the weight of the mug?")
    page.paste("scene", page.value("scene").replace("white", "green"))
    page.all("#candidates button")[0].click()  # Its number may now be another object's.
    assert page.said().startswith("Which mug") and "green" in page.said()

    page.choose("example", "A story")
    assert page.ask("Where is he?").startswith("Who")
    page.paste("story", page.value("story").replace("hallway", "cellar"))
    assert page.ask("John", "reply") == "cellar"


def test_typed_text_outlasts_a_reload_going_back_and_an_example(page, url):
    texts = {"scene": '{"objects": ["half typed', "story": "Ann went to the mill."}
    page.paste("scene", texts["scene"])
    page.choose("about", "A story")
    page.paste("story", texts["story"])
    page.browser.refresh()
    page.wait()
    assert {id_: page.value(id_) for id_ in texts} == texts and page["story"].is_displayed()
    page.browser.get(f"{url}/health")
    page.browser.back()
    page.wait()
    assert {id_: page.value(id_) for id_ in texts} == texts
    for title in ("A table", "A note", "A story"):
        page.choose("example", title)
    page.browser.refresh()
    page.wait()
    for id_ in reversed(texts):
        assert page.value(id_) != texts[id_]
        page["restore"].click()
        assert page.value(id_) == texts[id_] and page.focused() == page[id_]
    assert not page["restore"].is_displayed()


def test_a_missing_comma_is_pointed_at_and_the_old_answer_goes(page):
    assert page.ask("How many mugs are there?") == "2"
    page.paste("scene", '{"objects": [\n {"name": "\U0001f375"} {"name": "mug"}]}')
    assert "line 2, column 16" in page.ask("How many mugs are there?")
    rest = page.run("const x = document.activeElement; return x.value.slice(x.selectionStart)")
    assert rest == '{"name": "mug"}]}'
    assert not page["result"].text and not page.texts("#said")[0]
    assert page.serious_findings() == []


def test_a_question_waits_for_the_list_of_models(page):
    holding = """const fetchNow = fetch, held = new Promise((go) => (window.release = go));
        fetch = async (...given) => (given[0] === "models" && (await held), fetchNow(...given));"""
    send = page.browser.execute_cdp_cmd
    script = send("Page.addScriptToEvaluateOnNewDocument", {"source": holding})
    page.run("sessionStorage.clear()")
    page.browser.refresh()
    send("Page.removeScriptToEvaluateOnNewDocument", script)
    page.paste("scene", '{"objects": ["mug", "mug", "mug"]}')
    page["question"].send_keys("How many mugs are there?", Keys.ENTER)
    assert (page["ask"].text, page["error"].text, page.all("#model option")) == ("Asking…", "", [])
    page.run("release()")
    assert page.said() == "3"


def test_a_long_integer_is_kept(page, tmp_path):
    scene = {"objects": [{"name": "mug", "serial": 12345678901234567891}]}
    page.drop(write_json(tmp_path / "scene.json", scene))
    assert "12345678901234567891" in page.value("scene")
    page.ask("Is there a mug?")
    assert "12345678901234567891" in page.texts(".objects td")


def test_dropped_files_are_read_as_the_command_reads_them(page, command, tmp_path):
    def cups(count):
        cup = {"name": "cup", "x": 1, "y": 1, "w": 5, "h": 5, "attributes": [], "relations": []}
        return {"width": 99, "height": 99, "objects": {f"7{n}": cup for n in range(count)}}

    gqa = write_json(tmp_path / "val_sceneGraphs.json", {"2401": cups(1), "2402": cups(3)})
    lines = write_lines(tmp_path / "a.jsonl", [{"id": f"s{n}"} | cups(n) for n in (1, 2)])
    for path, scene, count in ((gqa, "2402", "3"), (lines, "s2", "2")):
        page.drop(path)
        page.choose("which", scene)
        assert page.ask("How many cups are there?") == count
        assert json.loads(page.value("scene")).get("photograph", False) == (path == gqa)

    found = [{"label": "cup", "score": score, "xyxy": [0, 0, 9, 9]} for score in (0.99, 0.01)]
    page.drop(write_json(tmp_path / "detections.json", found))
    assert page.ask("How many cups are there?") == "1" and not page["which"].is_displayed()

    story, text = tmp_path / "story.txt", "Zo\u00eb went to the caf\u00e9. It\u2019s late."
    story.write_text(text, "cp1252")
    page.drop(story)
    printed = command("ask", "--json", story=story, question="Where is Zo\u00eb?").out
    assert page.value("story") == text
    assert page.ask("Where is Zo\u00eb?") == json.loads(printed)["answer"] == "caf\u00e9"


def test_a_file_of_the_wrong_kind_is_refused_at_once(page, tmp_path):
    before, picture = page.value("scene"), PICTURE.read_bytes()
    for name, content, cause in (
        ("report.pdf", b"%PDF-1.7", "is not a picture, a story"),
        ("text.png", b"Ann went home.", "not a PNG"),
        ("picture.txt", picture, "is not a text file"),
        ("large.json", bytes(25 << 20), "over the limit of 24 MB"),
        ("package.json", b'{"name": "app", "version": "1.0"}', "holds no scenes"),
    ):
        (tmp_path / name).write_bytes(content)
        page.drop(tmp_path / name)
        assert page["error"].text.startswith(f"{name}: {cause}")
        assert page.value("scene") == before and page["scene"].is_displayed()


def test_a_picture_s_objects_are_edited_and_given_a_new_colour(page):
    page["file"].send_keys(str(PICTURE))
    assert page.ask("How many cubes are there?") == "2"
    next(node for node in page.all(".node") if node.text == "cubes").click()
    assert page.texts(".objects .lit td:last-child") == ["cube", "cube"]
    page["edit"].click()
    page.paste("scene", page.value("scene").replace("cylinder", "cube"))
    assert page.ask("How many cubes are there?") == "3"
    page.paste("scene", page.value("scene").replace("blue", "orange"))
    assert page.value("model") == "auto" and page.ask("How many orange cubes are there?") == "1"


@pytest.mark.parametrize("count", [60, 300])
def test_a_large_graph_is_legible(page, count):
    pick = random.Random(0).randrange
    objects = [{"id": f"id{n}", "name": "crate", "weight": n} for n in range(count)]
    objects[7]["name"], objects[40]["name"] = "ladder", "cat"
    relations = [[f"id{n}", "near", f"id{pick(n)}"] for n in range(1, count)]
    scene = {"objects": objects, "relations": [*relations, ["id40", "on", "id7"]]}
    page.paste("scene", json.dumps(scene))
    assert page.ask("What is on the ladder?") == "cat"
    assert len(page.texts(".edge text")) == count and page.shows(".viewport, .tree")
    for a, b in itertools.combinations(page.boxes(".object"), 2):
        assert abs(a["x"] - b["x"]) >= a["width"] or abs(a["y"] - b["y"]) >= a["height"]
    assert page.texts(".front .caption") == ["ladder", "cat", "on"]
    assert page.shows(".front", within=".viewport")
    assert min(box["height"] for box in page.boxes(".front .caption")) >= 11
    assert page.texts(".objects thead th")[2:] == ["id", "name", "weight"]
    assert page.texts(".objects .lit td")[1:] == ["id40", "cat", "40"]

    zoom_in, _, show_all = page.all(".zoom button")
    show_all.click()
    assert page.shows(".object", within=".viewport")
    (whole,) = page.boxes(".viewport svg")
    zoom_in.click()
    (zoomed,) = page.boxes(".viewport svg")
    ActionChains(page.browser, 0).drag_and_drop_by_offset(page.all(".viewport")[0], 50, 0).perform()
    assert zoomed["width"] > 1.5 * whole["width"]
    assert page.boxes(".viewport svg")[0]["x"] == pytest.approx(zoomed["x"] + 50, abs=2)


def test_a_table_of_500_rows_is_shown_with_its_rows_lit(page, tmp_path):
    rows = (f"{n},{'kettle' if n in (321, 456) else 'mug'},{n % 7}\n" for n in range(500))
    (tmp_path / "stock.csv").write_text("id,name,price\n" + "".join(rows))
    page.drop(tmp_path / "stock.csv")
    assert page.ask("How many kettles are there?") == "2"
    assert len(page.texts(".objects tbody th")) == 500 and not page.all(".scene")
    assert page.texts(".lit th") == ["321", "456"] and page.shows(".rows, .tree")
    assert page.shows('[data-object="321"]', within=".rows")
    page.all(".objects input")[0].click()
    assert page.shows(".lit", within=".rows")


def test_a_note_s_sentences_stand_out_and_earlier_questions_stay(page):
    page.choose("example", "A note")
    for suggestion in page.all("#suggestions button")[:2]:
        suggestion.click()
        page.wait()
    page.all("#history button")[-1].click()
    assert page.said() == "bakery" and page.value("question") == "Where is the umbrella?"
    assert page.texts("#history button") == ["Where is the umbrella?", "Who has the parcel?"]
    assert [line[:2] for line in page.texts(".matter li")] == ["1.", "2."]
    assert page.texts("h3") == ["The sentences that matter", "How much each sentence counted"]


def test_users_text_stays_text(page, tmp_path):
    objects = [{"id": MARKUP, "name": MARKUP, MARKUP: MARKUP}, {"id": 1, "name": "cup"}]
    scenes = [
        {"id": MARKUP, "objects": objects, "relations": [[MARKUP, MARKUP, 1]]},
        {"objects": []},
    ]
    page.drop(write_json(tmp_path / "scenes.json", {"scenes": scenes}))
    page.ask(f"Is there a cup {MARKUP}?")
    for selector in ("#result h2", ".objects tbody", ".objects thead", "#which", "#history"):
        assert MARKUP in page.texts(selector)[0]
    assert len(page.all("img")) == 1 and page.browser.title == "glt-tf playground"
