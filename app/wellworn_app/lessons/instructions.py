"""Finds the instructions in a person's own words, by the grammar of English. It would rather miss one than invent one.

A cue word alone means little: "the bar should always be visible" describes a product, and "it never works" a fault.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from wellworn_app.lessons.wording import gist, terms_of, without_reason

# Longer prompts are mostly specifications and reports, whose "never" and "must" are about one task.
_LONGEST_PROMPT, _LONGEST_RULE, _MOST_WORDS_IN_PASSING = 1500, 280, 12


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


# What is done around any change, and what else people lay down the manner of.
_CHORES = (
    r"re-?run|run|update|add|write|(?:re)?generate|create|bump|increment|document|lint|format|test|verify|check|"
    r"(?:re)?build|include|mention|sign|squash|sync|perform|record|reference|link|tag"
)
_VERBS = (
    rf"(?:{_CHORES}|use|pass|do|make|keep|put|name|prefix|commit|push|merge|rebase|amend|edit|touch|modify|change|delete|"
    r"remove|drop|ask|wait|work|follow|prefer|avoid|import|install|pin|mock|hard-?code|leave|open|start|read|answer|"
    r"reply|respond|explain|force|skip|disable|deploy|branch|stage|indent|wrap|stick|stay|log|catch|call|be|assume)\b"
)
_NOT = r"(?:don'?t|do not|never|avoid|stop)\b"
_WORK = r"(?:commit|pr|pull request|branch|change|test|migration|release|feature|bug ?fix|dependenc|comment|import)\w*"
_MUST = r"(?:must|should|ha(?:ve|s) to|needs?|requires?|gets?)\b"
_HERE = r"(?:in|for|on) (?:this|our) (?:repo|repository|project|codebase|team)\b"
_ALL_PROJECTS = r"\b(?:in|for|on|across) (?:all|any|every) (?:of )?(?:my )?(?:project|repo)"

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|, and (?=again|we |never|always|don'?t)")
_OPENERS = _pattern(
    r"(?:(?:[-*]|\d+[.)]|ok(?:ay)?|y|yes|yeah|no(?=,)|nice|great|good|cool|thanks|and|but|also|so|now|then|oh|btw|"
    r"again(?= you)|actually|please|pls|just|finally|note(?: that|(?=:))|let'?s|(?:can|could|would) you|i want you to|"
    r"(?:make sure|ensure|be sure)(?: to|(?: that)? (?:you|we))|you (?:need|have) to|you (?:should|must))[\s,:!]+)*"
)
_FOR_GOOD = _pattern(
    r"\b(?:from now on|going forward|as a (?:general )?rule)\b[,:]?|^(?:(?:in|for) (?:the )?future|next time|"
    r"for the record|keep in mind(?: that)?|remember(?: that|(?=[,:]))|again(?=[,:])|"
    r"i(?: have|'ve)?(?: already)? (?:told|asked) you(?: [\w ]{1,20}?)??(?: to| that|(?=[,:])))\b[,:]?"
)
_INTO_A_GUIDE = _pattern(
    r"\b(?:add|put|note|write|mention|update|extend|said|to)\b.{0,60}\b(?:claude|agents)\.md\b.{0,40}?(?: that|:) "
)
_FROM_A_GUIDE = _pattern(
    r"^(?:(?:didn|doesn|don|isn)'?t .{0,40}|(?:your |the |our )?)\b(?:claude|agents)\.md\b "
    rf"(?:(?:say|suggest|tell|ask)s? )?(?:that )?(?:(?:you|we) )?(?:to |should |must )?(?={_VERBS}|{_NOT}|always)"
)
_DIRECTIVE = _pattern(
    rf"^(?:(?:always |only )?{_VERBS}|{_NOT}|no \w)"
    rf"|(?<!if )\b(?:we|you) (?:{_MUST}|want to|always|never|only|use|stay|stick)"
)
_LASTING = _pattern(
    r"(?:^|[,:] |^remember to )(?:always|never) (?:ever )?(?:use|run|commit|push|force|rebase|amend|ask|answer|reply)\b"
    # Other verbs also tell a program what to do, so the sentence must speak of the work itself.
    rf"|^(?:always|never) (?:ever )?{_VERBS}.*(?:\b{_WORK}|\b(?:docs?|documentation|push\w*|by hand|you)\b|\.md\b)"
    r"|(?:^|, )we (?:(?:(?:should |must )?(?:always|never)|only|don'?t|do not) (?:use|allow|commit|push|squash|rebase)"
    r"|(?:always|never|only) do(?! (?:it|this|that))|prefer)\b"
    rf"|^(?:{_NOT}|no |use |only |we (?:use|don'?t|do not)\b).{{0,120}}(?:{_HERE}|{_ALL_PROJECTS})"
    rf"|^{_HERE},? (?:we |you )?(?:use|{_NOT}|always|only)"
    rf"|^(?:every|each|any) (?:[\w-]+ )?{_WORK} {_MUST}"
    rf"|^(?:all )?(?:commit messages|commits|prs|pull requests|pr titles|branch names) (?:{_MUST}|are always|never)"
    rf"|^(?:whenever|(?:every|each|any) ?time) (?:you|we) [^,]{{3,80}}, (?:please |always |make sure to )?{_VERBS}"
    rf"|^{_VERBS}.{{3,100}} (?:(?:whenever|(?:every|each) time) you|(?:before|after) (?:every|each|any) {_WORK})"
    rf"|^(?:when|before|after) (?:committing|pushing|you (?:commit|push)|\w+ing (?:an? )?{_WORK}),? "
    rf"(?:always|never|we (?:{_MUST}|want|always))"
    rf"|^{_NOT} {_VERBS}.{{3,100}} (?:any ?more|ever again)\b"
    r"|^prefer (?!the |an? |option |to )\w|\bus(?:e|ing) .{3,80} (?:wherever (?:we|you) can|whe[nr]ever possible)\b"
    # A reason that tells what always follows, and not how things stand today.
    rf"|^{_NOT} (?!run){_VERBS} (?:\w+ )?{_WORK}s(?: -|,| because| as| since) (?:it|that) (?!is|was|has)\w+s\b"
    r"|^i (?:always|generally|usually) (?:prefer|want|like)\b"
)
_ONCE = _pattern(
    r"\b(?:this time|for now|for the moment|(?:just|this) once|right now|today|yet|until|"
    r"(?:in|for|on|with) (?:this|that|these|those) (?!repo|project|codebase|team))"
)
# Words that mean nothing outside their conversation.
_POINTS = _pattern(
    r"\b(?:this|these|those)\b(?! (?:repo|project|codebase|team))|\b(?:above|below|there|option \w|phase|step \d)\b"
    r"|^(?:\S+ ){1,3}(?:it|them|(?<!sure )that|so)\b(?! (?:just|only))|#\d|https?:"
    r"""|(?<!\S)(['"])[^\w\s]{1,3}\1"""  # a quoted symbol is part of some output that both can see
)
_MANNERS = _pattern(r"^(?:\S+ ){0,2}(?:answer|reply|respond|explain|apologi[sz]|call me|be (?:brief|concise))")
_MILESTONES = {
    "git commit": _pattern(r"\bcommit(?:s|ting)?\b"),
    "git push": _pattern(r"\bpush(?:es|ing)?\b"),
    "gh pr create": _pattern(r"\b(?:prs?|pull requests?)\b"),
}
_HANDS_IN = _pattern(r"^(?:commit|push)\b|^(?:create|open|make|raise) (?:an? |the )?(?:\w+ )?(?:pr|pull request)\b")
_GOES_ON = _pattern(r"we also (?:want|need|have) to [^?]*$|we (?:should|must) also [^?]*$")
_ASIDE = re.compile(r" \([^()]*\)")
_CLAUSE_END = _pattern(
    rf"(?:[,;] | - (?={_VERBS})| (?=then |but )| (?:and|\+|&) (?=then |also |please |ensure |fix |{_NOT}|{_VERBS}))"
    r"(?=(?:[^`]*`[^`]*`)*[^`]*$)"
)
_MANNER_OF_HANDING_IN = _pattern(
    r"^\w+ (?:an? |the )?(?!new |a |an |the |another |separate )\w+ (?:pr|pull request)\b"
    r"|^.{0,30}? (?:as (?!well|is)|against |using |with(?:out)? (?:--|sign))"
)
_OMITTED = _pattern(r"\b(?:also|as well|too)\b|\b(?:did you|you forgot|you didn'?t|didn'?t you)\b")
_COMPLAINT = _pattern(r"\byou (?:forgot|didn'?t|missed|left out)\b")
_STRESSED = _pattern(r"\b(?:make sure|ensure|be sure)(?: to|(?: that)? you)\b|\b(?:forget|remember) to\b")
_REQUEST = _pattern(
    r"^(?:(?:why )?didn'?t you|did you|you (?:forgot to|didn'?t|did not)|(?:don'?t forget|remember) to|"
    r"(?:can|could) we|we (?:should|need to))(?: also)? "
)
_TRAILER = _pattern(
    r"(?:[\s,]+(?:please|pls|plz|too|as well|also|first|again|accordingly|for me|(?:for|with) (?:this|it)|"
    r"before (?:that|it)|before|afterwards|when (?:you(?:'re| are) )?(?:done|finished)))*[\s.!?]*$"
)


@dataclass(frozen=True)
class Said:
    text: str
    quote: str
    passing: bool
    """Nothing in the words says that it lasts."""
    milestone: str | None = None
    """The command that it goes with, where the person names one."""
    everywhere: bool = False
    manner: bool = False
    """It says how to work, whatever the occasion."""
    bare: bool = False
    """It only says to run something, which is a habit if that is one of the project's checks."""


def instructions_in(words: str, follows_work: bool) -> Iterator[Said]:
    """Find the instructions in a person's words.

    `follows_work` says that the agent had changed something, so that a further chore is one that it left out.
    """
    if len(words) > _LONGEST_PROMPT or re.search(r"(?m)^#{1,4} ", words):
        return
    # A line that opens with a symbol is a program's.
    lines = re.findall(r"(?m)^ *[\w`*@/-].*", words)
    sentences = [each.strip(" \\\r") for line in lines for each in _SENTENCE_END.split(line)]
    sentences = [each for each in sentences if 0 < len(each) <= _LONGEST_RULE and not _is_exception(each)]
    clauses = [(_bare(clause), each) for each in sentences for clause in _CLAUSE_END.split(_ASIDE.sub("", _bare(each)))]
    occasions = (clause for clause, _ in clauses if _HANDS_IN.match(clause) or clause.lower().startswith("before "))
    # Of "commit and push", a chore goes with the last: it need not be done for every commit on the way.
    milestone = next(filter(None, map(milestone_in, reversed(list(occasions)))), None)
    lasting = set()
    for before, sentence, following in zip(["", *sentences], sentences, [*sentences[1:], ""], strict=False):
        if text := _lasting(sentence):
            lasting.add(sentence)
            # "Never do X. Use Y." is one rule.
            is_remedy = re.match(_NOT, text, re.IGNORECASE) and re.match(r"(?i)instead\b|use ", following)
            if is_remedy or (_GOES_ON.match(following) and not _POINTS.search(following)):
                lasting.add(following)
                text = f"{text}. {_tidy(following.rstrip('.!'))[:-1]}"
            is_general = re.search(_ALL_PROJECTS, text) or (_MANNERS.match(text) and not re.search(_HERE, text))
            # The complaint that leads to a rule is how its person will say it next time.
            is_complaint = _COMPLAINT.search(before) and terms_of(before) & terms_of(text)
            quote = f"{before} {sentence}" if is_complaint else sentence
            yield Said(_tidy(text), quote, False, milestone_in(without_reason(text)), bool(is_general))
    for clause, sentence in clauses:
        if sentence not in lasting and (said := _passing(clause, sentence, milestone, follows_work)):
            yield said


def _lasting(sentence: str) -> str | None:
    """The rule in a sentence that is worded to last, as by "always" or "from now on", or None."""
    text = _bare(sentence)
    if reminder := _FROM_A_GUIDE.match(text):
        text = text.rstrip("?")
    guide = reminder or _INTO_A_GUIDE.search(text)
    is_marked = guide or _FOR_GOOD.search(text) or re.search(r", we (?:never|don'?t) do that\b", text)
    text = _bare(text[guide.end() :] if guide else _FOR_GOOD.sub("", text).strip()).rstrip(" .!")
    is_rule = _LASTING.search(text) or (is_marked and _DIRECTIVE.search(text))
    is_whole = not text.endswith(("?", ":")) and not _POINTS.search(without_reason(text)) and gist(text).terms
    return text if is_rule and is_whole else None


def _passing(clause: str, sentence: str, milestone: str | None, follows_work: bool) -> Said | None:
    """A clause that would be a rule if it were a habit: a prohibition, a preference, or a chore that was left out."""
    text = _TRAILER.sub("", _REQUEST.sub("", clause))
    text = re.sub(r"(?i)^you forgot (?=the |an? )", "Don't forget ", text)
    said = gist(text)
    if len(text.split()) > _MOST_WORDS_IN_PASSING or _POINTS.search(text) or not said.terms:
        return None
    found = Said(_tidy(text), sentence, True, milestone_in(text))
    if _HANDS_IN.match(text):
        return found if _MANNER_OF_HANDING_IN.match(text) else None
    if re.match(rf"(?i){_NOT} {_VERBS}", text):
        # Holding the agent back from changes, or from handing them in, is how one task is paced.
        is_pacing = re.search(r"(?i)\b(?:commit|push|merge|anything|changes?|code|files?|pr|run|fix)$", text)
        return None if is_pacing else found
    if re.fullmatch(r"(?i)(?:write|add) (?:an? |the )?(?:failing )?tests? first\W*", clause):
        return replace(found, text=_tidy(f"{text} first"), manner=True)
    if text.lower().startswith("use "):
        return replace(found, manner=True) if follows_work or said.unwanted else None
    if not re.match(rf"(?i)(?:{_CHORES}|don't forget|make sure|ensure) ", text):
        return None
    before = re.search(r"(?i) before (.+)", text)
    if milestone := (before and milestone_in(before[1])) or milestone:
        return replace(found, milestone=milestone)
    if _STRESSED.search(sentence):
        return found
    is_left_out, is_run = bool(_OMITTED.search(sentence)), text.lower().startswith("run ")
    return replace(found, bare=not is_left_out) if follows_work and (is_left_out or is_run) else None


def _is_exception(sentence: str) -> bool:
    return bool(_ONCE.search(without_reason(sentence)))


def _bare(text: str) -> str:
    opening = _OPENERS.match(text)
    return text[opening.end() if opening else 0 :].replace("\u2019", "'")


def milestone_in(text: str) -> str | None:
    return next((command for command, pattern in _MILESTONES.items() if pattern.search(text)), None)


def _tidy(text: str) -> str:
    text = " ".join(re.sub(r"(?<!\S)@(?=[\w./-]+\.\w+\b)", "", text).split())
    return f"{text[0].upper()}{text[1:]}."
