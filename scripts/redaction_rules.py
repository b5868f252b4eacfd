"""Writes the redaction rules as JavaScript: `python -m scripts.redaction_rules`.

The extension loads only what is in its own folder, with no build, so the result is kept in the repository. Patterns go
through Python's own parser, because JavaScript has no possessive repeats and means other things by \\w, \\s and case.
"""

import json
import re
from itertools import count
from pathlib import Path
from re import _parser

from wellworn.redaction import columns, private, rules, values

TARGET = Path(__file__).parents[1] / "web" / "extension" / "redaction-rules.js"
NOTICE = "// Written by `python -m scripts.redaction_rules` from client/wellworn/redaction/. Edit that."
# Of each category, as Unicode and as ASCII.
MEMBERS = {
    "WORD": (r"\p{L}\p{N}_", r"\w"),
    "DIGIT": (r"\p{Nd}", r"\d"),
    "SPACE": (r"\t-\r\x1c-\x1f\x85\p{Z}", r"\t-\r "),
}
# Python takes these for cases of ASCII letters.
OTHER_CASES = {"i": "\u0130\u0131", "k": "\u212a", "s": "\u017f"}


class Translation:
    def __init__(self, pattern):
        tree = _parser.parse(pattern)
        self.names = {number: name for name, number in tree.state.groupdict.items()}
        self.held = count()
        self.source = self.sequence(tree, tree.state.flags)

    def sequence(self, nodes, flags):
        return "".join(self.node(str(kind), value, flags) for kind, value in nodes)

    def node(self, kind, value, flags):
        match kind, value:
            case "LITERAL", _:
                members = cases(value, value, flags)
                return members if members == escaped(value) else f"[{members}]"
            case "NOT_LITERAL", _:
                return f"[^{cases(value, value, flags)}]"
            case "ANY", _:
                return "[^]" if flags & re.DOTALL else r"[^\n]"
            case "IN", [(_, name)] if str(name).startswith("CATEGORY_NOT_"):
                return f"[^{category(str(name).removeprefix('CATEGORY_NOT_'), flags)}]"
            case "IN", _:
                return f"[{''.join(member(str(kind), item, flags) for kind, item in value)}]"
            case "AT", _parser.AT_BOUNDARY:
                word = f"[{category('WORD', flags)}]"
                return f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"
            case "BRANCH", (_, choices):
                return f"(?:{'|'.join(self.sequence(choice, flags) for choice in choices)})"
            case "SUBPATTERN", (number, added, removed, nodes):
                name = f"<{self.names[number]}>" if number else ":"
                return f"(?{name}{self.sequence(nodes, (flags | added) & ~removed)})"
            case "GROUPREF", _:
                return rf"\k<{self.names[value]}>"
            case "ASSERT" | "ASSERT_NOT", (direction, nodes):
                return f"(?{'<' * (direction < 0)}{'=' if kind == 'ASSERT' else '!'}{self.sequence(nodes, flags)})"
            case "MAX_REPEAT" | "MIN_REPEAT", (least, most, nodes):
                times = f"{{{least},{'' if most == _parser.MAXREPEAT else most}}}"
                return f"(?:{self.sequence(nodes, flags)}){times}{'?' * (kind == 'MIN_REPEAT')}"
            case "POSSESSIVE_REPEAT", _:
                # A lookahead is never entered again, so what it captured is not given back.
                name = f"held{next(self.held)}"
                return rf"(?=(?<{name}>{self.node('MAX_REPEAT', value, flags)}))\k<{name}>"
        raise ValueError(f"JavaScript has no translation of {kind} {value} yet.")


def member(kind, value, flags):
    if kind == "NEGATE":
        return "^"
    if kind == "CATEGORY":
        return category(str(value).removeprefix("CATEGORY_"), flags)
    return cases(*(value if kind == "RANGE" else (value, value)), flags)


def category(name, flags):
    return MEMBERS[name][bool(flags & re.ASCII)]


def cases(first, last, flags):
    """A range of characters, with their other cases where case is ignored."""
    letters = [chr(code) for code in range(first, last + 1) if chr(code).isalpha() and flags & re.IGNORECASE]
    others = "".join(
        each.swapcase() + ("" if flags & re.ASCII else OTHER_CASES.get(each.lower(), "")) for each in letters
    )
    return escaped(first) + (f"-{escaped(last)}" if last > first else "") + "".join(escaped(ord(c)) for c in others)


def escaped(code):
    return chr(code) if code < 128 and chr(code).isalnum() else rf"\u{{{code:x}}}"


def module():
    constants = {name: json.dumps(getattr(columns, name)) for name in ("LABELS", "HEADING_CHARS", "PADDING")}
    constants["REDACTED"] = json.dumps(values.REDACTED)
    constants["NOT_VALUES"] = f"new Set({json.dumps(sorted(values.NOT_VALUES))})"
    for source, whole, searched in [
        (
            values,
            ("STAND_IN", "PLACEHOLDER", "CODE", "PATH", "NAME", "STRONG", "LINE_END"),
            ("MIXED", "UNLIKE_A_NAME", "PROSE", "MESSAGE"),
        ),
        (columns, ("HEADING", "RULER"), ("ACCOUNT",)),
        (rules, (), ("SECRET_FIELD",)),
    ]:
        constants |= {name: f"/^{Translation(getattr(source, name)).source}$/u" for name in whole}
        constants |= {name: f"/{Translation(getattr(source, name)).source}/u" for name in searched}
    constants["TAG"] = f"/{Translation(private.TAG).source}/gu"
    constants["COLOUR"] = f"/{Translation(rules.COLOUR).source}/gu"
    constants["CELLS"] = table(f"{json.dumps(sign)}, /{Translation(cell).source}/gu" for sign, cell in columns.CELLS)
    constants["RULES"] = table(rule(*each, "duy") for each in rules.RULES)
    constants["TRAILING_HINT_RULES"] = table(rule(*each, "dgu") for each in rules.TRAILING_HINT_RULES)
    return "\n".join([NOTICE, *(f"export const {name} = {value};" for name, value in constants.items()), ""])


def rule(hints, pattern, is_secret, flags):
    check = re.sub("_(.)", lambda after: after[1].upper(), is_secret.__name__)
    return f'{json.dumps(hints)}, /{Translation(pattern).source}/{flags}, "{check}"'


def table(rows):
    return "/** @type {const} */ ([\n" + "".join(f"  [{row}],\n" for row in rows) + "])"


if __name__ == "__main__":
    TARGET.write_text(module())
