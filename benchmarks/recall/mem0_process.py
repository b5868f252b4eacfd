"""Runs in Mem0's venv: a request a line on stdin, an answer a line on stdout."""

import json
import sys

answers, sys.stdout = sys.stdout, sys.stderr

from mem0 import Memory  # noqa: E402

database_url, model = sys.argv[1:]
memory = Memory.from_config(
    {
        "vector_store": {
            "provider": "pgvector",
            "config": {"connection_string": database_url, "embedding_model_dims": 384},
        },
        "embedder": {"provider": "huggingface", "config": {"model": model}},
    }
)
print("ready", file=answers, flush=True)
for line in sys.stdin:
    action, user, given = json.loads(line)
    found = []
    if action == "add":
        memory.add(given["text"], user_id=user, infer=False, metadata={"key": given["id"]})
    else:
        found = memory.search(given, top_k=10, filters={"user_id": user})["results"]
    print(json.dumps([result["metadata"]["key"] for result in found]), file=answers, flush=True)
