"""What is known of common programs: which launch another, which have subcommands, and what each is for."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _flags(table: dict[str, str]) -> dict[str, frozenset[str]]:
    return {name: _words(flags) for names, flags in table.items() for name in names.split()}


LOOKS = _words(
    "ls ll dir cat bat nl head tail less more grep egrep fgrep rg ag ack find fd tree wc which whereis type where "
    "file stat pwd echo printf sed awk cut sort uniq tr diff cmp jq yq xargs du df ps pgrep lsof date whoami uname "
    "printenv sleep true false : [ [[ exit test command set basename dirname realpath readlink xxd od hexdump man "
    "column tee strings curl wait get-content get-childitem select-string select-object out-string findstr"
)
EDITS = _words("rm rmdir mv touch patch ed ex vi vim nano apply_patch truncate set-content")
SETUPS = _words("cd pushd export unset source . nvm conda pyenv rbenv sdk")
INTERPRETERS = _words("python py node bash sh zsh ruby perl php pwsh tsx ts-node")
WRAPPERS = _words("time timeout gtimeout env nice nohup exec command stdbuf if elif then else do while until ! {")
"""They change nothing that is worth telling another."""
LAUNCHERS = INTERPRETERS | _words("npx bunx pnpx uvx sudo doas xvfb-run corepack cross-env")
LAUNCHING = {
    **dict.fromkeys(("uv", "poetry", "pipenv", "pdm", "pipx", "pixi", "rye", "conda", "coverage"), ("run",)),
    **dict.fromkeys(("bundle", "pnpm", "npm", "yarn", "bun", "mise", "asdf"), ("exec", "dlx", "x")),
}
"""Subcommands that launch another program."""
PACKAGE_MANAGERS = _words("npm pnpm yarn bun")
TASK_RUNNERS = PACKAGE_MANAGERS | _words("make gmake just task rake mage mise composer gradle gradlew nx turbo invoke")
WITH_SUBCOMMANDS = TASK_RUNNERS | _words(
    "go cargo rustup dotnet mvn mvnw sbt mix deno docker docker-compose podman kubectl helm terraform tofu git gh pip "
    "uv poetry bundle gem rails artisan manage.py alembic prisma swift flutter dart zig stack cabal bazel brew apt "
    "apt-get ruff biome pre-commit hatch lein nvm conda systemctl service pod"
)
GROUPS = _words("run run-script compose mod submodule pip pr issue stash worktree tool")
"""Subcommands that have subcommands."""
_VALUED = _flags(
    {
        "make gmake": "-C -f -I --directory --file",
        "git": "-C -c --git-dir --work-tree",
        "npm npx": "-C -w -p --prefix --workspace --package",
        "pnpm yarn bun bunx turbo": "-C -F --dir --filter --cwd --env-file workspace",
        "uv uvx poetry pdm pixi conda": "-C -e -n -p --with --group --extra --python --project --directory --package "
        "--env-file --from --name",
        "docker docker-compose podman": "-f -p -e -u -w --file --profile --env-file --context --project-name",
        "kubectl helm gh": "-n -R --namespace --context --kubeconfig --repo",
        "mvn mvnw gradle gradlew": "-f -p -pl -P -s -T -x",
        "just task go cargo mise": "-C -d -f -t --dir --justfile --config",
        "python py node ruby": "-W -X -r -I --require --import --loader",
        "env sudo doas timeout gtimeout": "-u -C -g -s -k --unset --signal",
        "nice": "-n",
    }
)
_PURPOSES = {
    "test": r"(?:run|py|unit|c|go|vi|nex|doc)?tests?|r?spec|jest|mocha|tox|nox|phpunit|pest|e2e|gotestsum",
    "format": r"\w*fmt|format|prettier|black|isort|fix|goimports|gofumpt|spotlessapply",
    "types": r"mypy|pyright|tsc|type(?:check|s)|phpstan",
    "lint": r"\w*lint|ruff|biome|flake8|clippy|vet|rubocop|check|verify|ci|(?:shell|static|spotless)check|detekt",
    "build": r"(?:xcode|ms)?build|compile|assemble|cmake|ninja|webpack",
    "generate": r"gen|generate|codegen",
    "install": r"install|bootstrap|setup|deps",
}
# They may have a word such as `build` or `check` in a subcommand, and do none of that to the project.
_SERVICES = _words("git gh kubectl helm systemctl service brew apt apt-get aws gcloud az")
_LOOKING = _words(
    "status diff log logs show blame grep ls ls-files ls-tree rev-parse rev-list describe view list ps version info "
    "inspect doc env checks api watch reflog merge-base cat-file check-ignore branch tag remote config fsck "
    "diff-index diff-tree show-ref for-each-ref ls-remote shortlog"
)
_GIT_EDITS = _words("checkout switch restore stash apply reset revert mv rm cherry-pick")


def program_name(word: str) -> str:
    """Normalise a program: `/usr/bin/python3.12` is `python`. A project's script keeps its folder, as in `bin/test`."""
    if word.isalpha():
        return word  # Most are, and a hook then compiles no pattern.
    path = word.strip("'\"").replace("\\", "/")
    if path.startswith(("/", "~", "$")) or path[1:3] == ":/" or re.search(r"(?:env|vendor)/(?:bin|Sc)|\.bin/", path):
        path = path.rpartition("/")[2]
    path = re.sub(r"^(?:\.\.?/)+|\.(?:exe|cmd|bat)$|@(?:latest|[\d.]{1,20})$", "", path)
    return re.sub(r"^(python|pip)[\d.]+$", r"\1", path)


def after_flags(program: str, words: list[str], at: int) -> int:
    """The index of the first word from `at` that is neither one of the program's flags nor a flag's value."""
    valued = _VALUED.get(program, frozenset())
    while at < len(words) and (words[at] in valued or re.match(r"[-+]|\w+=|\d+[smh]?$", words[at])):
        at += 2 if words[at] in valued else 1
    return at


def purpose_of(head: str) -> str | None:
    """Classify a command by its name: test, format, types, lint, build, generate or install."""
    if head.partition(" ")[0] in _SERVICES:
        return None
    if re.fullmatch(r"(?:p?npm|bun) c?i|yarn|bundle|(?:uv|pdm|poetry|pipenv) sync|dotnet restore", head):
        return "install"
    pieces = re.findall(r"[a-z0-9]+", head.lower().rpartition("/")[2])
    return next((purpose for purpose, rule in _PURPOSES.items() if any(re.fullmatch(rule, p) for p in pieces)), None)


def role_of(head: str, arguments: tuple[str, ...], writes: bool) -> str:
    """Classify what a command does: look, edit, setup or work."""
    program, *subcommands = head.lower().split() or [""]
    if program in SETUPS or (program == "set" and arguments[-1:] in (("-a",), ("allexport",))):
        return "setup"
    in_place = program in ("sed", "perl") and any(re.match(r"-\w*i", word) for word in arguments)
    if program in EDITS or in_place or (program in LOOKS and writes):
        return "edit"
    if program == "git" and not _GIT_EDITS.isdisjoint(subcommands):
        return "edit"
    asks = bool(arguments) and arguments[-1] in ("--version", "--help", "-h", "--list")
    looking = {"view", "ls", "list", "info"} if program in TASK_RUNNERS else _LOOKING
    if program in LOOKS or asks or not looking.isdisjoint(subcommands[-1:]):
        return "look"
    # Inline code can do anything, and is never worth repeating.
    return "edit" if program in INTERPRETERS else "work"


# For the commands that rules are commonly about: the long forms of their short flags, and which take a value (=).
_SHORT_FLAGS = {
    "git add": "A:all u:update p:patch f:force n:dry-run",
    "git branch": "d:delete f:force m:move",
    "git cherry-pick": "s:signoff n:no-commit e:edit m:mainline= X:strategy-option= S:gpg-sign",
    "git clean": "f:force n:dry-run e:exclude=",
    "git commit": "a:all s:signoff n:no-verify S:gpg-sign p:patch e:edit q:quiet v:verbose u:untracked-files "
    "m:message= F:file= C:reuse-message= c:reedit-message= t:template=",
    "git merge": "S:gpg-sign e:edit s:strategy= X:strategy-option= m:message= F:file=",
    "git pull": "r:rebase f:force s:strategy= X:strategy-option=",
    "git push": "f:force u:set-upstream n:dry-run d:delete o:push-option=",
    "git rebase": "i:interactive S:gpg-sign x:exec= s:strategy= X:strategy-option=",
    "git tag": "a:annotate s:sign f:force d:delete m:message= F:file= u:local-user=",
    "gh issue create": "a:assignee= b:body= F:body-file= l:label= m:milestone= p:project= t:title= R:repo=",
    "gh pr create": "d:draft f:fill w:web a:assignee= B:base= b:body= F:body-file= H:head= l:label= m:milestone= "
    "p:project= r:reviewer= T:template= t:title= R:repo=",
    "gh pr merge": "s:squash r:rebase m:merge d:delete-branch b:body= F:body-file= t:subject= R:repo=",
    "gh release create": "d:draft p:prerelease n:notes= F:notes-file= t:title= R:repo=",
}
# Git reads what is joined to these as their value, and never the next word.
_VALUE_IF_JOINED = ("gpg-sign", "untracked-files")


def long_flags(head: str, words: tuple[str, ...]) -> list[str] | None:
    """The flags among a command's words, spelt out: `-sm x` is --signoff and --message. None for an unknown command."""
    if head not in _SHORT_FLAGS:
        return None
    names = {each[0]: each[2:] for each in _SHORT_FLAGS[head].split()}
    flags, rest = [], iter(words)
    for word in rest:
        if word == "--":
            break
        if word.startswith("--"):
            flags.append(word.partition("=")[0])
            if f"{word[2:]}=" in names.values():
                next(rest, None)
        elif word.startswith("-"):
            for end, letter in enumerate(word[1:], 2):
                name = names.get(letter, "")
                flags.append(f"--{name.rstrip('=')}" if name else f"-{letter}")
                if name.endswith("=") and end == len(word):
                    next(rest, None)
                if name.endswith("=") or name in _VALUE_IF_JOINED:
                    break
    return flags
