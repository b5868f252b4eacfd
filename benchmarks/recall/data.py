"""The retrieval data sets: one corpus a line, with its memories and its questions."""

import json
from pathlib import Path

import numpy as np

SETS = {"locomo": "locomo.jsonl", "pytest": "pytest-history.jsonl"}
# The weights are fitted on this many of LoCoMo's conversations, the first in its file.
FITTED = 5


def lines(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def corpora(folder, name):
    return lines(Path(folder) / SETS[name])


def recall(found, evidence):
    return len(set(found) & set(evidence)) / len(set(evidence))


def percentile(values, rank):
    return float(np.percentile(values, rank))
