"""Describes the machines of a run, from TF_CONFIG. Importing this does not import TensorFlow."""

import dataclasses
import json
import os

from glt_tf.core.errors import InputError

STRATEGIES = ("auto", "none", "mirrored", "multi_worker")


@dataclasses.dataclass(frozen=True)
class Cluster:
    strategy: str = "none"  # "auto" here means mirrored if there are several GPUs
    worker: int = 0
    workers: int = 1

    @property
    def is_chief(self) -> bool:
        return self.worker == 0

    @classmethod
    def find(cls, strategy: str) -> "Cluster":
        """ "auto" is multi_worker if TF_CONFIG names several machines."""
        if strategy not in STRATEGIES:
            raise InputError(f"distribute is {strategy!r}, not one of {', '.join(STRATEGIES)}")
        described = os.environ.get("TF_CONFIG", "").strip()
        if strategy in ("none", "mirrored") or (strategy == "auto" and described in ("", "{}")):
            return cls(strategy)
        try:
            config = json.loads(described)
            jobs, task = config["cluster"], config["task"]
            tasks = [(job, i) for job in ("chief", "worker") for i in range(len(jobs.get(job, ())))]
            worker = tasks.index((task["type"], int(task["index"])))
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(
                'TF_CONFIG must be like {"cluster": {"worker": ["HOST:PORT", ...]}, '
                '"task": {"type": "worker", "index": 0}}, with a task that is in the cluster'
            ) from None
        return cls("multi_worker", worker, len(tasks)) if len(tasks) > 1 else cls("auto")
