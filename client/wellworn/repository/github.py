"""The review comments of merged pull requests, through the person's own `gh`."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm

from wellworn.errors import WellwornError

_MOST_PULLS, _TIMEOUT, _LONGEST_WAIT, _TRIES = 300, 60, 60, 3
# REST tells neither whether a thread's lines have changed nor whether its author may push.
QUERY = """
query($owner: String!, $name: String!, $base: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequests(states: MERGED, baseRefName: $base, first: 25, after: $after,
                 orderBy: {field: CREATED_AT, direction: DESC}) {
      totalCount
      pageInfo { hasNextPage endCursor }
      nodes {
        number
        author { login }
        reviewThreads(first: 100) {
          nodes {
            isOutdated
            path
            comments(first: 1) {
              nodes {
                body url createdAt isMinimized
                author { __typename login }
                pullRequestReview { authorCanPushToRepository }
              }
            }
          }
        }
      }
    }
  }
}"""


class NoGitHub(WellwornError):
    """GitHub cannot be asked, as when `gh` is not installed. It is no failure."""


@dataclass(frozen=True)
class Comment:
    pull: int
    author: str
    path: str
    body: str
    url: str
    at: str


def comments(project: str, base: str) -> list[Comment]:
    """Fetch the review comments, newest first, that people with write access made on lines which then changed."""
    if not (named := re.fullmatch(r"(\w[\w-]*\.[\w.-]+)/([\w.-]+)/([\w.-]+)", project)):
        raise NoGitHub("this repository has no remote on GitHub")
    host, owner, name = named.groups()
    if not shutil.which("gh"):
        raise NoGitHub("GitHub's `gh` command is not installed")
    if _gh(host, "auth", "token").returncode:
        raise NoGitHub(f"`gh` is not signed in to {host}")
    try:
        return [each for pull in _pulls(host, {"owner": owner, "name": name, "base": base}) for each in _acted_on(pull)]
    except (LookupError, TypeError) as error:
        raise WellwornError(f"{host} did not answer as GitHub does ({error!r}).") from error


def _pulls(host: str, variables: dict[str, str]) -> Iterator[dict[str, Any]]:
    with tqdm(unit=" pull requests", disable=None, leave=False) as progress:
        for _ in range(_MOST_PULLS // 25):
            page = _ask(host, variables)["repository"]["pullRequests"]
            progress.total = min(_MOST_PULLS, page["totalCount"])
            progress.update(len(page["nodes"]))
            yield from filter(None, page["nodes"])
            if not page["pageInfo"]["hasNextPage"]:
                return
            variables = variables | {"after": page["pageInfo"]["endCursor"]}


def _acted_on(pull: dict[str, Any]) -> Iterator[Comment]:
    for thread in filter(None, pull["reviewThreads"]["nodes"]):
        for comment in filter(None, thread["comments"]["nodes"]):
            # A deleted account is null, and nothing shows what it was allowed.
            author, review = comment["author"] or {}, comment["pullRequestReview"] or {}
            is_reviewer = author.get("__typename") == "User" and author["login"] != (pull["author"] or {}).get("login")
            if (
                is_reviewer
                and review.get("authorCanPushToRepository")
                and thread["isOutdated"]
                and not comment["isMinimized"]
            ):
                yield Comment(
                    pull["number"],
                    author["login"],
                    thread["path"],
                    comment["body"],
                    comment["url"],
                    comment["createdAt"],
                )


def _ask(host: str, variables: dict[str, str]) -> Any:
    """Send one GraphQL request through `gh`, waiting out a rate limit."""
    request = json.dumps({"query": QUERY, "variables": variables})
    for tries_left in reversed(range(_TRIES)):
        done = _gh(host, "api", "graphql", "--include", "--input", "-", request=request)
        head, _, body = done.stdout.partition("\n\n")
        if not done.returncode:
            try:
                return json.loads(body)["data"]
            except ValueError:
                break
        if not re.search(r"(?i)rate.?limit", body) and " 429 " not in head.partition("\n")[0]:
            break
        if (wait := _wait(head)) > _LONGEST_WAIT or not tries_left:
            raise WellwornError(f"GitHub's rate limit is reached. Try again in {wait // 60 + 1:.0f} minutes.")
        time.sleep(wait)
    raise WellwornError(
        f"{host} did not give its pull requests: {done.stderr.strip()[:300] or 'the answer is no JSON'}"
    )


def _wait(head: str) -> float:
    headers = {name.lower(): int(value) for name, value in re.findall(r"(?m)^([\w-]+): (\d+)$", head)}
    if "retry-after" in headers:
        return headers["retry-after"]
    if headers.get("x-ratelimit-remaining") == 0 and "x-ratelimit-reset" in headers:
        return max(1, headers["x-ratelimit-reset"] - time.time() + 1)
    return 60


def _gh(host: str, *words: str, request: str = "") -> subprocess.CompletedProcess[str]:
    unwanted = {"GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"}
    # gh would send these to any host, and this one is only what a remote says.
    unwanted |= set() if host == os.environ.get("GH_HOST") else {"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}
    env = {name: value for name, value in os.environ.items() if name not in unwanted}
    env |= {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false", "GH_PROMPT_DISABLED": "1"}
    command = ["gh", *words, "--hostname", host]
    try:
        return subprocess.run(
            command, input=request, env=env, capture_output=True, encoding="utf-8", errors="replace", timeout=_TIMEOUT
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise WellwornError(f"`gh` gave no answer from {host} ({type(error).__name__}).") from error
