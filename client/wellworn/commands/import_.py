import os
from collections import Counter
from pathlib import Path

import click
from tqdm import tqdm

from wellworn import exports
from wellworn.hooks.agents import HARNESSES, agent_named
from wellworn.importers import commits, folders, history
from wellworn.importers.batches import send
from wellworn.own_agent import PROGRAMS, ModelRequest, OwnAgent
from wellworn.projects import project_of
from wellworn.sdk.client import Client
from wellworn.terminal import connect, json_option, printable, scope_option, show, team_option

Report = tuple[dict[str, int], list[str]]

_LEFT_OUT = {
    "forgotten": "Left out as forgotten here: {:,}. `--restore ID` brings one back, and `--restore all` every one.",
    "transcript_parts": "Transcripts are off here. Parts left out: {:,}. Import again once they are on.",
    "settings": "Settings and shared projects left as they are: {:,}. Only an org with no memory yet takes them.",
    "packs": "Packs left out: {:,}. Each needs its publisher, their key and a free version; yours need --keep-scopes.",
}


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--history", "from_history", is_flag=True, help="Your agents' earlier sessions, with their true dates.")
@click.option("--harness", type=click.Choice(HARNESSES), multiple=True, help="With --history: only this agent's.")
@click.option(
    "--git", "from_git", is_flag=True, help="The commit messages of the repositories in PATHS, or of this one."
)
@click.option(
    "--repo", "from_repo", is_flag=True, help="This repository's rules: from its history, CI, guides and reviews."
)
@click.option("--with", "program", type=click.Choice(PROGRAMS), help="With --repo: your agent reads the guides.")
@click.option("--yes", "-y", is_flag=True, help="With --with: do not ask about the cost.")
@click.option("--project", help="A git remote or a name; '' for none.  [default: this folder's repository]")
@click.option(
    "--keep-scopes", is_flag=True, help="With an export: what was shared goes to this org's spaces of that name."
)
@click.option(
    "--restore", metavar="ID", multiple=True, help="With an export: bring back this thing that was forgotten, or `all`."
)
@scope_option
@team_option
@json_option
def command(
    paths: tuple[Path, ...],
    from_history: bool,
    harness: tuple[str, ...],
    from_git: bool,
    from_repo: bool,
    program: str | None,
    yes: bool,
    project: str | None,
    keep_scopes: bool,
    restore: tuple[str, ...],
    scope: str | None,
    team: str | None,
    as_json: bool,
) -> None:
    """Learn from what you already have. Running it again adds only what is new.

    PATHS are Markdown, text and JSON Lines files, or folders of them, or one file from `wellworn export`. History is
    yours alone, unless --scope team makes team sessions of those in projects that your team shares.

    Files must be UTF-8. Each .md, .markdown, .mdc, .mdx, .txt, .text or .rst file is a document of at most 1 MB. Each
    line of a .jsonl or .ndjson file is an episode: it needs `text`, and may have occurred_at, speaker, thread, source,
    document, tags, importance, project and scope. Times are ISO 8601, in your local zone if they have no offset. A bad
    line stops its whole file.

    In a folder, hidden files, links, node_modules, venv and what git ignores are left out. To import what git ignores,
    name it and pass --scope mine.

    What cannot be imported is named with its cause. The rest is imported, and the command exits 1.

    \b
    Examples: wellworn import --history
              wellworn import --repo
              wellworn import docs/ decisions.jsonl
              wellworn import --git
    """
    if from_repo:
        if paths or from_history or harness or from_git or project is not None or keep_scopes or restore or team:
            raise click.UsageError("--repo goes by itself. Run it inside the repository.")
        if scope not in (None, "mine"):
            raise click.UsageError("A repository's rules start private. Share those you want: `wellworn lesson share`.")
        agent = OwnAgent.chosen(program) if program else None
        if not import_repository(as_json, agent, yes):
            raise SystemExit(1)
        return
    if program or yes:
        raise click.UsageError("--with and --yes go with --repo.")
    if from_history and (paths or from_git or project is not None or scope == "org"):
        raise click.UsageError("--history takes no PATHS, --git, --project or --scope org.")
    if not from_history and (harness or not (paths or from_git)):
        raise click.UsageError(
            "Name files or folders, or pass --repo, --git or --history. --harness goes with --history."
        )
    client = connect(team=team, timeout=120)
    if any(map(exports.is_export, paths)):
        if len(paths) > 1 or from_git or project is not None or scope or team:
            raise click.UsageError("An export is imported by itself, with no --git, --project, --scope or --team.")
        _import_export(client, paths[0], keep_scopes, restore, as_json)
        return
    if keep_scopes or restore:
        raise click.UsageError("--keep-scopes and --restore go with a file from `wellworn export`.")
    if from_history:
        counts, problems = import_history(client, harness or HARNESSES, to_teams=scope == "team")
    elif from_git:
        counts, problems = _import_commits(client, paths or (Path(),), project, scope)
    else:
        counts, problems = _import_files(client, paths, project, scope)
    for problem in problems:
        click.echo(printable(problem), err=True)
    show(counts | {"problems": problems}, as_json, summary(counts))
    if problems:
        raise SystemExit(1)


def import_history(client: Client, harnesses: tuple[str, ...], to_teams: bool) -> Report:
    found = history.transcripts_of([agent_named(name) for name in harnesses])
    outcomes = list(
        tqdm(history.History(client, to_teams).run(found), total=len(found), unit=" sessions", disable=None)
    )
    results = Counter(outcome.result for outcome in outcomes)
    counts = {"sessions": results["imported"], "unchanged": results["unchanged"], "skipped": results["skipped"]}
    return counts, [f"Left out {out.path}: {out.reason}" for out in outcomes if out.result == "failed"]


def import_repository(as_json: bool = False, agent: OwnAgent | None = None, yes: bool = False) -> bool:
    """Learn from the current repository, and print the result. False if a source could not be read."""
    from wellworn.repository.importer import learn

    def agrees(requests: list[ModelRequest]) -> bool:
        click.echo(agent and agent.cost(requests), err=True)
        return yes or click.confirm("Have it read the guides?", err=True)

    learned = learn(os.getcwd(), agent, agrees)
    for problem in learned.problems:
        click.echo(printable(problem), err=True)
    show(learned.as_json(), as_json, learned.as_text)
    return not learned.problems


def summary(counts: dict[str, int]) -> str:
    if "sessions" in counts:
        return (
            "Sessions imported: {sessions}. Already in memory: {unchanged}. "
            "Empty, forgotten or not to be captured: {skipped}."
        ).format(**counts)
    return (
        "In memory: " + ", from ".join(f"{n:,} {kind.removesuffix('s' * (n == 1))}" for kind, n in counts.items()) + "."
    )


def _import_export(client: Client, path: Path, keep_scopes: bool, restore: tuple[str, ...], as_json: bool) -> None:
    def passphrase() -> str:
        return os.environ.get("WELLWORN_PASSPHRASE") or str(click.prompt("Passphrase", hide_input=True, err=True))

    wanted = "all" if "all" in restore else [str(click.UUID(each)) for each in restore]
    export = exports.Export(path, passphrase)
    with tqdm(total=export.records, unit=" records", disable=None) as bar:
        counts = export.send(client, bar.update, keep_scopes=keep_scopes, restore=wanted)
    left_out = [_LEFT_OUT[kind].format(n) for kind, n in counts["left_out"].items()]
    show(counts, as_json, "\n".join([f"Added {exports.format_counts(counts['added'])}.", *left_out]))


def _import_commits(client: Client, repositories: tuple[Path, ...], project: str | None, scope: str | None) -> Report:
    drafts = [
        {"project": project_of(repository) if project is None else project or None, "scope": scope} | draft
        for repository in repositories
        for draft in commits.read(repository)
    ]
    _, forgotten = send(client, drafts)
    _mention("Left out as forgotten here", forgotten)
    return {"commits": len(drafts) - forgotten}, []


def _import_files(client: Client, paths: tuple[Path, ...], project: str | None, scope: str | None) -> Report:
    done = folders.import_paths(client, paths, project_of(os.getcwd()) if project is None else project or None, scope)
    _mention("Left out as forgotten here", done.forgotten)
    _mention("No longer served, as their files are gone or ignored", done.retired)
    return {"episodes": done.episodes, "files": done.files}, done.problems


def _mention(what: str, count: int) -> None:
    if count:
        click.echo(f"{what}: {count:,}.", err=True)
