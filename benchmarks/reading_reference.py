"""DistilBERT's answers for `benchmarks.reading`, which runs this file in another interpreter.

It reads a JSON list of rows, and writes each one's answer, confidence and CPU seconds.
"""

import json
import sys
import time
from typing import Any

import torch
import transformers

MODEL = "distilbert/distilbert-base-cased-distilled-squad"
REVISION = "564e9b582944a57a3e586bbb98fd6f0a4118db7f"
_LONGEST_ANSWER = 30  # tokens


def answer(tokenizer: Any, model: Any, question: str, story: str) -> tuple[str, float]:
    """The likeliest span in any window of the story."""
    windows = tokenizer(
        question,
        story,
        truncation="only_second",
        max_length=512,
        stride=128,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    found = []
    for index, (ids, offsets) in enumerate(
        zip(windows["input_ids"], windows["offset_mapping"], strict=True)
    ):
        outputs = model(input_ids=torch.tensor([ids]))
        is_outside = torch.tensor([part != 1 for part in windows.sequence_ids(index)])
        starts, ends = (x[0].masked_fill(is_outside, -1e9).softmax(0) for x in outputs[:2])
        chances = torch.outer(starts, ends).triu().tril(_LONGEST_ANSWER - 1)
        first, last = divmod(int(chances.argmax()), len(ids))
        found.append((story[offsets[first][0] : offsets[last][1]], float(chances.max())))
    return max(found, key=lambda each: each[1])


def main() -> None:
    torch.set_grad_enabled(False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, revision=REVISION)
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(MODEL, revision=REVISION)
    answer(tokenizer, model, "Where is Ann?", "Ann went to the mill.")
    responses = []
    for row in json.load(sys.stdin):
        started = time.process_time()
        found = answer(tokenizer, model, row["question"], row["story"])
        responses.append([*found, time.process_time() - started])
    json.dump(responses, sys.stdout)


if __name__ == "__main__":
    main()
