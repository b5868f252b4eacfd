"""Which commands a person should look at before an agent is told to run them."""

import re
from collections.abc import Iterable

from wellworn.trace.shell import Command

_LINE = r"[^`\n]{0,200}?"
_DANGERS = {
    "deletes files": r"(?<![\w-])rm\s+(?:-|\S*[./*])|^(?:rm|unlink|del|remove-item|xargs(?: -\S+)* rm)\b"
    rf"|\bfind\b{_LINE}-(?:delete|exec rm)"
    rf"|\bshred\b|\b(?:rmdir|rd|del)\s+/[sq]|Remove-Item{_LINE}-(?:Recurse|Force)|\brimraf\b|\brmtree\b"
    rf"|\brsync\b{_LINE}--delete|\bs3 (?:rm|rb)\b|^(?:mv .* /dev/null|cp /dev/null)",
    "runs downloaded or hidden code": rf"\|\s*(?:sudo\s+)?(?:[^\s|]*/)?"
    rf"(?:(?:ba|z|da)?sh|python\d?|node|perl|ruby|iex)\b"
    rf"|[$<]\(\s*(?:curl|wget)\b|\beval\s+[\"'$]|Invoke-Expression"
    rf"|\b(?:curl|wget)\b{_LINE}(?:&&|;)\s*(?:(?:ba)?sh|\./)"
    rf"|--(?:extra-)?index-url|--registry\b|\b(?:install|add|npx|uvx)\s+(?:git\+)?https?://",
    "runs as the superuser": r"\b(?:sudo|doas|pkexec)\s|\bsu\s+(?:-|root)|--privileged\b",
    "discards or rewrites history": rf"\bgit\b{_LINE}"
    rf"(?:push\b{_LINE}(?:--force|--mirror|--delete|\s-[a-z]*[fd]\b|\s[+:]\w)"
    rf"|reset\b{_LINE}--hard|clean\b{_LINE}\s(?:-[a-z]*f|--force)|filter-(?:branch|repo)|(?-i:branch\s+-D)|stash\s+(?:drop|clear)"
    rf"|(?:checkout|restore)\s{_LINE}(?<!\S)\.(?![\w/])|(?:checkout|switch)\s+(?:-f|--force|--discard)"
    r"|reflog expire|update-ref -d|worktree remove (?:-f|--force))"
    r"|^git (?:checkout (?:.* )?-- |restore (?!--staged (?!.*--worktree))"
    r"|branch (?=.*-(?:d|-delete)\b).*-(?:f|-force)\b)",
    "destroys data": r"\bdrop\s+(?:table|database|schema|column)\b|\btruncate\s+(?:table|-s)"
    r"|(?:(?-i:\bTRUNCATE)|['\";]\s?truncate)\s+\w"
    r"|\bdelete\s+from\s+[\w.]+\s*(?:[;`\"']|$|where\b)"
    r"|--(?:force-reset|accept-data-loss)|^alembic downgrade"
    r"|\bdropdb\b|\bflush(?:all|db)\b"
    r"|\b(?:db|pg)[: -](?:drop|reset|wipe|purge)\b|\bmigrate[ :](?:reset|fresh)\b"
    r"|manage\.py flush|\bdropDatabase\b"
    rf"|\b(?:docker|podman)\b{_LINE}(?:prune|volume rm|down\b{_LINE}(?:-v\b|--volumes))",
    "changes live systems": rf"\b(?:terraform|tofu|pulumi|cdk)\s+(?:destroy|apply|up|deploy)\b|\bkubectl\b{_LINE}"
    r"\b(?:delete|drain)\b|\bhelm\s+(?:uninstall|delete)\b|\b(?:npm|pnpm|yarn|cargo|poetry|uv)\s+(?:un)?publish\b"
    rf"|\btwine upload\b|\b(?:aws|gcloud|az|gh)\s{_LINE}\b(?:delete|terminate)\b"
    r"|^(?!.*--dry-run)(?:(?:kubectl|oc|helm) (?:apply|scale|patch|replace|install|upgrade|rollback|rollout (?:re|un))"
    r"|(?:fly|flyctl|vercel|netlify|wrangler|firebase|serverless|sls|sam|gcloud|kamal|cap) .*(?:deploy|--prod)\b"
    r"|(?:gem|nuget|docker) push)",
    "damages the machine": r"\bmkfs\b|\bdd\s+(?:if|of)=|>\s*/dev/(?:sd|nvme|disk)|:\(\)\s*\{|\bshutdown\s+(?:-|now)"
    r"|\bchmod\s+(?:-\w+\s+)?(?:0?777|a\+rwx|\+s)|\bchown\s+-R|\b(?:killall|pkill)\s|\bkill\s+-9\b|\bcrontab\s+-r"
    r"|`(?:reboot|poweroff|halt)`|^systemctl (?:stop|disable|mask)",
    "turns off a safeguard": r"--no-verify\b|--insecure\b|--no-check-certificate|TLS_REJECT_UNAUTHORIZED|strict-ssl"
    rf"|ssl_?(?:no_)?verify|StrictHostKeyChecking=no|--dangerously|--break-system-packages|\bcurl\b{_LINE}\s-[a-z]*k\b"
    r"|\bsetenforce 0|\bufw disable|core\.hooksPath[= ]/dev/null|\b(?:HUSKY|LEFTHOOK)=0|^git commit (?:-\S+ )*-[as]*n",
    "reads or sends secrets": r"\.ssh/|\.aws/credentials|/etc/(?:shadow|sudoers)|\.netrc\b|/dev/tcp/|\bnc\s+-\w*e\b"
    rf"|\bcurl\b{_LINE}(?:[\s=]@[\w./~-]|\s(?-i:-T)\s|--upload-file|\$\()|\|\s*(?:curl|nc)\b"
    r"|^(?:cat|less|head|tail) .*\.env(?!\.(?:example|sample|template))\b",
}
_RULES = {reason: re.compile(rule, re.IGNORECASE | re.MULTILINE) for reason, rule in _DANGERS.items()}


def danger_of(prose: str, commands: Iterable[Command]) -> str | None:
    """Why a text or its commands are dangerous, or None.

    A command is judged by its program and subcommand, whatever launchers, flags and quotes hide them.
    """
    plain = (" ".join((command.head, *command.rest)) for command in commands if command.rest or " " in command.head)
    text = "\n".join((f" {prose}".replace("\n", "\n "), *plain))
    text = re.sub(r"""(?<=\w)(?:''|""|\\)(?=\w)""", "", text)
    return next((reason for reason, rule in _RULES.items() if rule.search(text)), None)
