"""The explanation, as XML and in headless Chromium."""

import itertools
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

import glt_tf
from glt_tf.data.objects import Objects
from glt_tf.explain.layout import NODE_HEIGHT, lay_out
from glt_tf.explain.page import Explanation
from tests.support import PICTURE, example_scenes, write_lines

QUESTION = "What color is the cube left of the metal sphere?"
MARKUP = '</script><img src=x onerror="document.title=1">\'&\x01 cube'


@pytest.fixture(scope="module")
def model():
    return glt_tf.load()


def find(browser, selector):
    return browser.find_elements(By.CSS_SELECTOR, selector)


def lit(browser):
    """The labels of the objects whose boxes are lit. The list beside them must agree."""
    glows = find(browser, ".object")
    boxes = {
        box.get_attribute("data-object")
        for box in glows
        if float(find(box, ".glow")[0].get_attribute("opacity")) >= 0.5
    }
    rows = find(browser, ".objects .lit")
    assert boxes == {row.get_attribute("data-object") for row in rows}
    return {" ".join(row.text.split()[2:]) for row in rows}


@pytest.mark.parametrize("scene", [PICTURE, example_scenes()[0]], ids=["picture", "scene graph"])
def test_hovering_tapping_and_focusing_light_a_nodes_objects(model, browser, tmp_path, scene):
    model.explain(QUESTION, scene).save(tmp_path / "why.html")
    browser.get((tmp_path / "why.html").as_uri())

    def node(phrase):
        return find(browser, f'.node[aria-label^="{phrase}:"]')[0]

    def point_at(element):
        webdriver.ActionChains(browser, duration=0).move_to_element(element).perform()

    cubes = {"large blue rubber cube", "small yellow metal cube"}
    assert find(browser, ".answer strong")[0].text == "blue"
    at_first = lit(browser)
    assert [edge.text for edge in find(browser, ".edge.front")] == ["left of"]
    point_at(node("cube"))
    assert lit(browser) == cubes != at_first
    point_at(find(browser, "h2")[0])
    assert lit(browser) == at_first
    node("metal sphere").click()
    point_at(find(browser, "h2")[0])
    assert lit(browser) == {"large red metal sphere"}
    assert not any(edge.is_displayed() for edge in find(browser, ".edge"))
    assert [word.text for word in find(browser, ".inside")] == ["metal", "sphere"]
    webdriver.ActionChains(browser).send_keys(Keys.TAB, Keys.TAB).perform()
    assert lit(browser) == {"large red metal sphere", "small purple rubber sphere"}
    assert not browser.get_log("browser")
    assert not browser.execute_script("return performance.getEntriesByType('resource').length")


def test_users_text_stays_text_and_notebook_cells_stay_apart(model, browser, tmp_path):
    scene = model.objects(example_scenes()[0])
    scene = Objects(scene.features, scene.boxes, (MARKUP,) * scene.count)
    first, second = model.explain(MARKUP, scene), model.explain(QUESTION, PICTURE)
    page = f"<meta charset=utf-8><title>cells</title>{first._repr_html_()}{second._repr_html_()}"
    (tmp_path / "cells.html").write_text(page)
    browser.get((tmp_path / "cells.html").as_uri())
    assert (browser.title, find(browser, "img")) == ("cells", [])
    assert find(browser, "h2")[0].text == MARKUP.replace("\x01", "\ufffd")
    assert [quote.text.split()[-1] for quote in find(browser, "q")] == ["cube", "sphere"]
    assert "onerror" in "".join(ElementTree.fromstring(first.svg()).itertext())


def test_the_page_fits_a_phone(model, browser, tmp_path):
    model.explain(f"There is a ball; {QUESTION[:-1]} {'behind the red cube ' * 4}", PICTURE).save(
        tmp_path / "why.html"
    )
    size = {"width": 380, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.get((tmp_path / "why.html").as_uri())
    width = browser.execute_script("return document.documentElement.scrollWidth")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width <= 380


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(["the", "red", "to", "cube", "or", "left", "zebra", ";"]), max_size=14)
)
def test_every_word_is_shown_and_no_nodes_overlap(model, words):
    question = " ".join(["is", *words])
    placed = lay_out(question, model.answer(question, example_scenes()[0]).tree)
    shown = [word.text for word in placed.words if word.text != "<unknown>"]
    assert shown == question.replace(";", "").split()
    nodes = [node for root in placed.roots for node in root.walk()]
    assert all(node.width / 2 <= node.x <= placed.width - node.width / 2 for node in nodes)
    for a, b in itertools.combinations(nodes, 2):
        assert abs(a.y - b.y) >= NODE_HEIGHT or abs(a.x - b.x) >= (a.width + b.width) / 2


def test_region_features_and_empty_scenes_are_drawn_too(model):
    answer = model.answer("cubes", example_scenes()[0])
    regions = Explanation("cubes", answer, Objects(np.ones((5, 9)), np.ones((5, 6))))
    assert "4: object 4" in "".join(ElementTree.fromstring(regions.svg()).itertext())
    assert "No objects" in model.explain("cubes", {"objects": []}).svg()


def test_evaluate_writes_a_gallery_of_the_errors(command, tmp_path):
    rows = [{"question": "How many cubes?", "image_index": 0, "answer": n} for n in (2, 7, 8, 9)]
    questions, page = write_lines(tmp_path / "q.jsonl", rows), tmp_path / "errors.html"
    command("evaluate", questions=questions, images=PICTURE.parent, html=page, gallery_size=2)
    content = page.read_text()
    assert "3 wrong of 4 answers: the first 2" in content and content.count("data:image/jpeg") == 2
    assert "The stored answer is 8" in content and "is 9" not in content
