"""How well facts are extracted, by the rules alone or with the model that WELLWORN_LLM_URL and _MODEL name.

python -m benchmarks.extraction [--cases FILE]

A case is {"texts": [...], "facts": [[subject, value], ...]}: the texts are stored a day apart, and `facts` are all
that should hold afterwards. A fact is right when its statement holds both. Give `--cases` one such object a line.
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

from benchmarks.extraction_cases import CASES
from benchmarks.recall.systems import Wellworn


def learn(system, cases):
    """A round at a time, so that each text meets the facts of those before it."""
    for day in range(max(len(case["texts"]) for case in cases)):
        episodes = [
            {
                "text": case["texts"][day],
                "project": f"example.com/{n}/shop",
                "occurred_at": f"2026-03-{day + 2:02}T12:00:00Z",
            }
            for n, case in enumerate(cases)
            if day < len(case["texts"])
        ]
        system.call("POST", "/v1/episodes/batch", {"episodes": episodes})
        while (jobs := system.call("GET", "/v1/status")["jobs"])["pending"] > sum(jobs["errors"].values()) - jobs[
            "failed"
        ]:
            time.sleep(0.2)


def score(system, cases):
    wanted = found = stored = right = 0
    for n, case in enumerate(cases):
        facts = [each["statement"] for each in system.call("GET", f"/v1/facts?project=example.com/{n}/shop")["items"]]
        matches = {
            (fact, tuple(parts))
            for fact in facts
            for parts in case["facts"]
            if all(part.lower() in fact.lower() for part in parts)
        }
        good, met = {fact for fact, _ in matches}, {parts for _, parts in matches}
        wanted, found, stored, right = (
            wanted + len(case["facts"]),
            found + len(met),
            stored + len(facts),
            right + len(good),
        )
        for fact in set(facts) - good:
            print(f"  wrong:  {fact}")
        for parts in set(map(tuple, case["facts"])) - met:
            print(f"  missed: {' … '.join(parts)}")
    status = system.call("GET", "/v1/status")
    use = status["model"]
    print(f"{use['model'] or 'No model'}: {found} of {wanted} facts found; {right} of {stored} stored facts are right.")
    print(
        f"{use['tokens_today']:,} tokens, {sum(each['rejected'] for each in use['today'])} proposals rejected by code."
    )
    if status["jobs"]["errors"]:
        print(f"Texts that the model did not read: {status['jobs']['errors']}. {use['problem']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=Path)
    file = parser.parse_args().cases
    cases = [json.loads(line) for line in file.read_text("utf-8-sig").splitlines() if line.strip()] if file else CASES
    model = {name: value for name, value in os.environ.items() if name.startswith("WELLWORN_LLM_")}
    with (
        tempfile.TemporaryDirectory() as home,
        Wellworn.started(Path(home), WELLWORN_EMBEDDING_PROVIDER="none", **model) as system,
    ):
        learn(system, cases)
        score(system, cases)
