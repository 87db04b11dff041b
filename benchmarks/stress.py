"""Loads the local server with the heaviest requests that it takes, and then with very many.

    python -m benchmarks.stress --texts=question_texts.txt

The clients and the server share this machine's cores. It reads the server's memory from /proc.
"""

import collections
import concurrent.futures
import contextlib
import io
import json
import multiprocessing
import shutil
import tempfile
import threading
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import requests
from absl import flags
from PIL import Image

import glt_tf
from benchmarks import workload
from benchmarks.server_process import Server
from glt_tf.commands import running
from glt_tf.commands.options import require
from glt_tf.data.fields import stack
from glt_tf.data.objects import Objects
from glt_tf.exporting.writer import export
from glt_tf.tasks.any_scene import sheet
from glt_tf.tasks.any_scene.formats import read_scene
from serving import Client
from serving.json_tensors import to_json
from serving.proto_tensors import fill_proto

FLAGS = flags.FlagValues()
flags.DEFINE_string("texts", None, "Real questions, one on each line.", FLAGS)
MODELS = ["clevr", "any_scene", "photos", "babi", "any_story", "arithmetic"]
flags.DEFINE_list("models", MODELS, "Each gets a server in turn.", FLAGS)
flags.DEFINE_float("seconds", 30, "How long the heavy requests keep coming.", 0, None, FLAGS)
flags.DEFINE_integer("count", 50_000, "Questions in each round of a version swap.", 0, None, FLAGS)
flags.DEFINE_string("exports", None, "A folder that keeps the exports between runs.", FLAGS)

LONG, CLIENTS = "red cube " * 32, 32
Request = tuple[str, dict[str, Any]]  # a signature or "ask", and its inputs


def strings(text: str | bytes, rows: int) -> np.ndarray:
    return np.full(rows, text.encode() if isinstance(text, str) else text, object)


def about_scenes(text: str, rows: int, objects: int) -> dict[str, Any]:
    counts = np.full(rows, objects, np.int32)
    return {
        "question": strings(text, rows),
        "objects": np.zeros((rows, objects, 17), np.float32),
        "num_objects": counts,
    }


def about_photographs(text: str, rows: int) -> dict[str, Any]:
    return {"question": strings(text, rows), "objects": np.ones((rows, 48, 1314), np.float32)}


def about_stories(story: str, rows: int) -> dict[str, Any]:
    return {
        "story": strings(story, rows),
        "question": strings("Where is Mary?", rows),
        "feedback": strings("", rows),
    }


def about_sheets(words: int, height: int, rows: int) -> dict[str, Any]:
    crates = [{"name": "crate", "attributes": {"weight": n}} for n in range(height)]
    question = ("crate", "heavier", "than", "the") * words
    written = sheet.write_sheet(question[:words], read_scene({"objects": crates}))
    tensors = stack([written.arrays] * rows, sheet.INPUTS)
    return {
        x: np.vectorize(str.encode, "O")(y) if y.dtype == object else y for x, y in tensors.items()
    }


def requests_for(model: str) -> list[Request]:
    """A light request, and then the heavy ones."""
    if model == "arithmetic":
        sums = ("2 + 3 * 4", 1), ("1+" * 31 + "1", 400), ("1" + " " * 4000, 6000)
        return [("serving_default", {"question": strings(*x)}) for x in sums] + [
            ("ask", {"question": sums[1][0]})
        ]
    if model in ("babi", "any_story"):
        longest = ("Mary went to " * 21 + ". ") * 1000
        shapes = ("Mary went to the garden.", 1), (longest, 200), ("Mary. " * 1000, 4000)
        return [("serving_default", about_stories(*x)) for x in shapes] + [
            ("ask", {"question": "Where is Mary?", "story": longest})
        ]
    if model == "any_scene":
        things = [{"name": "crate", "attributes": {"weight": n}} for n in range(1200)]
        asked = {
            "question": "What is the weight of the crate" + " left of the crate" * 9,
            "scene": {"objects": things},
        }
        sizes = (6, 8, 1), (64, 1200, 2), (64, 20, 800)
        return [
            *(("serving_default", about_sheets(*x)) for x in sizes),
            ("ask", asked),
        ]
    Image.new("RGBA", (7000, 7000), (9, 9, 9, 99)).save(picture := io.BytesIO(), "PNG")
    pictures = np.array([picture.getvalue() + bytes(n) for n in range(16)], object)
    of_pictures = [
        ("from_image", {"question": strings(LONG, 16), "image_bytes": pictures}),
        ("ask", {"question": LONG, "image": to_json(pictures[:1], binary=True)[0]}),
    ]
    if model == "photos":
        texts = ("What color is the cube?", 1), ("red cube " * 12, 200)
        return [("serving_default", about_photographs(*x)) for x in texts] + of_pictures
    cube = {"size": "large", "color": "red", "material": "metal", "shape": "cube"}
    cubes = {"objects": [cube | {"3d_coords": [n / 16, 0, 0]} for n in range(64)]}
    return [
        ("serving_default", about_scenes("How many red cubes are left of the sphere?", 1, 6)),
        ("serving_default", about_scenes(f"{LONG}. " * 64, 5, 64)),
        ("serving_default", about_scenes("cube", 4000, 64)),
        ("explain", about_scenes("red cube " * 16, 300, 16)),
        ("probe", about_scenes(LONG, 128, 64) | {"focus": np.full((128, 4, 2), -1, np.int32)}),
        *of_pictures,
        (
            "ask",
            {
                "question": "What size is the cube" + " left of the red cube" * 11,
                "scene": cubes,
                "ask_back": True,
            },
        ),
    ]


def senders(rest: str, address: str, request: Request) -> Iterator[Callable[[], str]]:
    """For each protocol, a function that sends it, and gives the status. It is encoded once."""
    from tensorflow_serving.apis.predict_pb2 import PredictRequest

    name, inputs = request
    url, session = f"{rest}/v1/models/default", requests.Session()
    if name != "ask":
        columns = {key: to_json(x, key.endswith("_bytes")) for key, x in inputs.items()}
        inputs = {"signature_name": name, "inputs": columns}
    body, route = json.dumps(inputs).encode(), ":ask" if name == "ask" else ":predict"
    yield lambda: str(session.post(url + route, body).status_code)
    if name == "ask":
        return
    message = PredictRequest(model_spec={"name": "default", "signature_name": name})
    for key, array in request[1].items():
        fill_proto(message.inputs[key], array, packed=True)
    options = [("grpc.max_receive_message_length", -1), ("grpc.use_local_subchannel_pool", 1)]
    channel, content = grpc.insecure_channel(address, options), message.SerializeToString()

    def send() -> str:
        try:
            channel.unary_unary("/tensorflow.serving.PredictionService/Predict")(
                content, timeout=30
            )
        except grpc.RpcError as error:
            return str(error.code().name)
        return "OK"

    yield send


def light_times(rest: str, address: str, request: Request, seconds: float) -> list[list[float]]:
    """For each protocol in turn, in milliseconds."""
    sends = list(senders(rest, address, request))
    end, times = time.perf_counter() + seconds, [list[float]() for _ in sends]
    while time.perf_counter() < end:
        for send, own in zip(sends, times, strict=True):
            time.sleep(0.01)
            started = time.perf_counter()
            if (status := send()) not in ("OK", "200"):
                raise RuntimeError(f"a light request got {status}")
            own.append(1000 * (time.perf_counter() - started))
    return times


def under_load(model: str, base: Path) -> str:
    """The light requests come from another process, where no heavy one holds Python's lock."""
    light, *heavy = requests_for(model)
    stop, outcomes = threading.Event(), collections.Counter[str]()

    def repeat(send: Callable[[], str]) -> None:
        while not stop.wait(0.2):
            with contextlib.suppress(requests.ConnectionError):
                outcomes[send()] += 1

    with (
        Server(base) as server,
        concurrent.futures.ThreadPoolExecutor(32) as pool,
        multiprocessing.get_context("spawn").Pool(1) as other,
    ):
        targets = server.rest, server.grpc
        alone = np.median(other.apply(light_times, (*targets, light, 3)), axis=1)
        for send in [send for request in heavy for send in senders(*targets, request)]:
            pool.submit(repeat, send)
        try:
            times = other.apply(light_times, (*targets, light, FLAGS.seconds))
        finally:
            stop.set()
        peak, ending = server.peak, timeit.timeit(server.stop, number=1)
    loaded = np.percentile(times, 99, axis=1)
    cells = (f"{a:.1f} | {b:.0f}" for a, b in zip(alone, loaded, strict=True))
    return f"| `{model}` | {' | '.join(cells)} | {peak:,} | {ending:.0f} | {dict(outcomes)} |"


def through_a_swap(base: Path, texts: Sequence[str]) -> str:
    """Each client sends lists of 25, with an empty question among them."""
    _, objects, counts = workload.make_examples(texts)[0].batch(slice(None))[0]
    scenes = [Objects(x[:n], x[:n, :0]) for x, n in zip(objects, counts, strict=True)]
    texts = ["" if row % 25 == 7 else text for row, text in enumerate(texts)]
    local = glt_tf.load().answer(texts, scenes, trees=False)

    def send(number: int) -> int:
        if number % (lists // 10) == lists // 10 - 1:
            memory.append(server.memory())
        rows = slice(start := number * 25 % (len(texts) - 25), start + 25)
        answers = clients[number % CLIENTS].answer(texts[rows], scenes[rows])
        pairs = zip(answers, local[rows], strict=True)
        return sum((a.answer, bool(a.error)) != (b.answer, bool(b.error)) for a, b in pairs)

    lists, memory = FLAGS.count // 25, list[int]()
    with Server(base) as server, concurrent.futures.ThreadPoolExecutor(CLIENTS) as pool:
        clients = [
            Client((server.grpc, server.rest)[n % 2], "default", retries=0) for n in range(CLIENTS)
        ]
        wrong = list(pool.map(send, range(lists)))
        shutil.copytree(base / "1", base / "new").rename(base / "2")
        for _ in range(10):  # Under this load, the new version takes a while.
            status = requests.get(f"{server.rest}/v1/models/default").json()
            served = status["model_version_status"][0]
            wrong += pool.map(send, range(lists))
            if (served["version"], served["state"]) == ("2", "AVAILABLE"):
                break
    shutil.rmtree(base / "2")
    outcome = f"{25 * len(wrong):,} questions, {sum(wrong)} wrong"
    return f"{outcome}; version {served['version']} at the end; memory in MB: {memory}"


def main() -> None:
    require(FLAGS, "texts")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(FLAGS.exports or temporary)
        for model in {*FLAGS.models, "clevr"}:
            if not (folder / model / "1").exists():
                export(model, folder / model)
        print("| Model | REST, ms | p99 | gRPC, ms | p99 | Peak MB | SIGTERM, s | Heavy requests |")
        print("|---|---|---|---|---|---|---|---|")
        for model in FLAGS.models:
            print(under_load(model, folder / model), flush=True)
        if FLAGS.count:
            print(through_a_swap(folder / "clevr", workload.read_texts(Path(FLAGS.texts), 2048)))


if __name__ == "__main__":
    running.run(main, FLAGS, __doc__)
