"""`glt serve` with no flags: `:ask` on the bundled models, and the playground in Chromium."""

import base64
import json

import jsonschema
import pytest
import requests
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from tests.serving.servers import Server, wait_for
from tests.support import CHECKOUT, PICTURE, SCENES, example_scenes, write_json

KITCHEN = CHECKOUT / "examples" / "kitchen.json"
STORY = CHECKOUT / "examples" / "story.txt"
MARKUP = '<img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def url():
    with Server(None) as server:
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


class Page:
    def __init__(self, browser, url):
        self.browser = browser
        browser.get_log("browser")
        browser.get(url)
        wait_for(lambda: self["question"].get_attribute("value"))

    def __getitem__(self, id_):
        return self.browser.find_element(By.ID, id_)

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def type(self, id_, *keys):
        self[id_].clear()
        self[id_].send_keys(*keys)

    def said(self):
        wait_for(lambda: self["ask"].text == "Ask")
        return self["error"].text or self.all(".answer strong")[0].text

    def ask(self, question):
        self.type("question", question, Keys.ENTER)
        return self.said()

    def open(self, path, about):
        self["file"].send_keys(str(path))
        wait_for(lambda: self["about"].get_attribute("value") == about)


def test_every_example_is_answered_on_a_phone_s_width(browser, url):
    size = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    page, said = Page(browser, url), []
    for index, about in enumerate(["scene", "scene", "image", "scene", "story", "nothing"]):
        Select(page["example"]).select_by_index(index)
        wait_for(lambda about=about: page["about"].get_attribute("value") == about)
        page["question"].send_keys(Keys.ENTER)
        said.append(page.said().split(":")[0])
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert said == ["blue", "Which mug", "blue", "2", "Who do you mean", "14"]
    loaded = browser.execute_script(
        "return performance.getEntriesByType('resource').map(x => x.name)"
    )
    assert all(name.startswith(url) for name in loaded) and not browser.get_log("browser")


def test_a_clarification_is_answered_by_typing_clicking_or_a_key(browser, url):
    page = Page(browser, url)
    for reply, answer in (
        (lambda: browser.switch_to.active_element.send_keys("the white one", Keys.ENTER), "0.3"),
        (lambda: ActionChains(browser).click(page.all(".above rect")[0]).perform(), "0.4"),
        (lambda: page.all("li.candidate")[1].send_keys(Keys.ENTER), "0.3"),
    ):
        assert page.ask("What is the weight of the mug?").startswith("Which mug")
        reply()
        assert page.said() == answer and not page["reply"].is_displayed()


def test_a_picture_is_opened_and_its_objects_are_edited(browser, url):
    page = Page(browser, url)
    page.open(PICTURE, "image")
    assert page.ask("How many cubes are there?") == "2"
    next(node for node in page.all(".node") if node.text == "cubes").click()
    assert [item.text.split()[4] for item in page.all(".scene li.lit")] == ["cube", "cube"]
    page["edit"].click()
    edited = page["scene"].get_attribute("value").replace("cylinder", "cube")
    browser.execute_script("arguments[0].value = arguments[1]", page["scene"], edited)
    assert page.ask("How many cubes are there?") == "3"
    page.type("scene", "{")
    assert "not valid JSON" in page.ask("How many cubes are there?")


def test_users_text_stays_text(browser, url, tmp_path):
    page = Page(browser, url)
    scenes = [{"id": MARKUP, "objects": [{"name": MARKUP}, {"name": "cup"}]}, {"objects": []}]
    page["file"].send_keys(str(write_json(tmp_path / "scenes.json", {"scenes": scenes})))
    wait_for(page["which"].is_displayed)
    page.ask(f"Is there a cup {MARKUP}?")
    assert MARKUP in page.all("h2")[0].text and MARKUP in page.all(".scene li")[0].text
    assert len(page.all("img")) == 1 and browser.title == "glt-tf playground"
