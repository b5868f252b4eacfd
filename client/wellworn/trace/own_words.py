"""What a person typed, apart from what programs put around it and what they pasted into it."""

import re

from wellworn.fence import strip_served

# Agents and the apps that wrap them add tagged blocks. Pasted markup has other names, and stays.
_WRAPPER = (
    r"<((?:system|ide|teammate|subagent|local|bash|hook|skills?|attached|additional|current)[-_][\w-]{1,40}|skill|system"
    r"|[\w-]{1,40}[-_](?:reminder|instructions?|context|notification|message|aborted|hook))(?:\s[^<>]{0,500})?>"
)
_BY_A_PROGRAM = (
    r"/[\w:.-]+\s*\Z|\{\s*\"(?s:.*)\}\Z|Implement the following plan|This session is being continued"
    r"|Operation stopped by hook|\w+ hook feedback|Base directory for this skill|# AGENTS\.md instructions"
    r"|Full transcript available at: |Read the output file to retrieve"
)
# Quotations, stack frames, log and compiler lines, diffs, tables, markup and what terminals draw.
_PASTED = (
    r"(?:\t| {4})(?!\s*(?:[-*]|\d+[.)]) )|\s{0,3}(?:[>$|{}<]|[─-▟⎿⏺●✓✔✗✘×❯➜]|@@|\+\+\+|diff --git|at \S.{0,200}:\d"
    r"|File \"|Traceback|\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d|\[?\d\d:\d\d:\d\d|\[[\w:#@/ -]{2,30}\] |##\[|E {3}"
    r"|npm (?:ERR|WARN)"
    r"|(?:[\w.]{0,60}(?:Error|Exception|Warning)|error|fatal|warning|hint|panic|remote)(?:\[\w+\]| \w{0,4}\d+)?: "
    r"|(?:ERROR|WARN|WARNING|INFO|DEBUG|FAIL|FAILED|PASS)\b|\S{1,200}\.\w{1,5}[:(]\d+[:,]\d|\d+ [|│])"
)
# A line that announces someone else's words, which then need no fence to be a paste.
_ANNOUNCES = (
    r"(?im)^.{0,200}\b(?:(?<!\bI )(?<!\bwe )(?:says?|said|wrote|sent|posted|replied|suggest(?:s|ed))(?: me| us| this)?"
    r"|pasted|copied|(?:from|here(?:'s| is| are)) (?:the|their|his|her|an?|this)(?: [\w'-]+){0,2} "
    r"(?:page|site|docs|readme|article|post|blog|e?mail|comment|message|thread|issue|ticket|review|guide))"
    r" ?:[ \t\r]*\n"
)
_BACK_TO_THE_AGENT = r"[a-z]|.*\?\Z|(?:I|Can|Could|Please)\b"


def unwrapped(prompt: str) -> str:
    """A prompt without wrappers, reminders, other agents' messages and what we served."""
    text = strip_served(prompt)
    if "<" not in text:
        return text.strip()
    kept, at, unclosed = [], 0, set()
    for tag in re.finditer(_WRAPPER, text):
        if tag.start() < at:
            continue
        end = -1 if tag[1] in unclosed else text.find(f"</{tag[1]}>", tag.end())
        if end >= 0:
            kept.append(text[at : tag.start()])
            at = end + len(tag[1]) + 3
        elif tag.start() == at or text[tag.start() - 1] == "\n":
            # A block that was cut short runs to the end. Within a line, a lone tag is only spoken of.
            return "".join([*kept, text[at : tag.start()]]).strip()
        else:
            unclosed.add(tag[1])
    return "".join([*kept, text[at:]]).strip()


def is_by_a_program(text: str) -> bool:
    """Whether an unwrapped prompt is a bare slash command, or one of those that agents write to themselves."""
    return bool(re.match(_BY_A_PROGRAM, text))


def own_words(prompt: str) -> str:
    """What the person typed: the unwrapped prompt, less what they pasted. Nothing if a program wrote it."""
    text = unwrapped(prompt)
    if is_by_a_program(text):
        return ""
    text = _without_announced(text)
    text = re.sub(r"(?s)(```|~~~|\"\"\").*?(?:\1|\Z)|\[(?:Pasted text|Image) #[^\]\n]{1,40}\]", _unless_inline, text)
    return "\n".join(line for line in text.splitlines() if not re.match(_PASTED, line)).strip()


def _without_announced(text: str) -> str:
    """Drop what follows a line such as "their page says:". Unless its end is marked, only a closing remark stays."""
    if ":" not in text or "\n" not in text or not (announced := re.search(_ANNOUNCES, text)):
        return text
    pasted, *closing = re.split(r"\n\s*\n", text[announced.end() :].strip("\r\n"))
    if re.match(_PASTED, pasted) or pasted.startswith(("```", "~~~", '"""', "[Pasted text")):
        return text
    is_remark = closing and re.match(_BACK_TO_THE_AGENT, closing[-1])
    return text[: announced.end()] + (closing[-1] if is_remark else "")


def _unless_inline(block: re.Match[str]) -> str:
    """Drop a fenced block, unless it is a short command in the middle of a sentence."""
    return block[0] if block[1] and "\n" not in block[0] and len(block[0]) < 100 else ""
