"""python -m benchmarks.replay --data DIR --sessions DIR [--quick] [PROJECT ...]"""

import argparse
import json
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from benchmarks.replay import scores
from benchmarks.replay.sessions import STORY, load, projects_in


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.replay", description=__doc__)
    parser.add_argument("projects", nargs="*", help=f"by default all in --sessions, and {STORY}")
    parser.add_argument("--data", type=Path, required=True, help="the folder with the labels and the team story")
    parser.add_argument("--sessions", type=Path, required=True, help="NAME.json, and the native transcripts in NAME/")
    parser.add_argument("--quick", action="store_true", help="for tuning: in process, with no hooks and no server")
    parser.add_argument("--out", type=Path, help="where to write what was served; by default a new temporary folder")
    parser.add_argument("--recorded", type=Path, help="record_lesson calls to play, as JSON")
    parser.add_argument("--share", action="store_true", help="people share each rule and finding in their inbox")
    parser.add_argument("--llm-url", help="a model endpoint for the server; its key is WELLWORN_LLM_KEY")
    parser.add_argument("--llm-model")
    options = parser.parse_args()
    known = [*projects_in(options.sessions), STORY]
    if unknown := set(options.projects) - set(known):
        parser.error(f"no sessions of {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    if options.quick and (options.llm_url or options.share):
        parser.error("--quick has no server, so it can neither ask a model nor share")
    options.projects = options.projects or known
    return options


def main():
    options = arguments()
    out = options.out or Path(tempfile.mkdtemp(prefix="wellworn-replay-"))
    out.mkdir(parents=True, exist_ok=True)
    recorded = defaultdict(list)
    for call in json.loads(options.recorded.read_bytes()) if options.recorded else ():
        recorded[call.get("project", STORY), call["session"]].append(call)

    def replay(sessions):
        # Imported late, so that the full form also runs on a release that has no kinds.
        if options.quick:
            from benchmarks.replay import quick

            return quick.replay(sessions, recorded)
        from benchmarks.replay import full

        return full.replay(sessions, recorded, options.llm_url, options.llm_model, options.share)

    groups = defaultdict(list)
    for project in options.projects:
        sessions = list(load(project, options.data, options.sessions))
        as_team = replay(sessions)
        is_one = len({session.person for session in sessions}) == 1
        name = STORY if project == STORY else "projects"
        groups[f"{name}-as-team"] += as_team
        groups[f"{name}-as-one"] += as_team if is_one else replay([replace(each, person="one") for each in sessions])
    if groups.get("projects-as-one") == groups.get("projects-as-team"):
        groups.pop("projects-as-one", None)
    for name, replays in groups.items():
        labels = list(scores.scored(replays, options.data))
        scores.report(name, replays, labels)
        scores.write(out / f"{name}.json", replays, labels)
    print(f"\nEvery lesson served, and every label with its hits: {out}")


if __name__ == "__main__":
    main()
