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
# In the plural these name a kind of thing that code is made of, and not one place in it.
_CODE = (
    r"(?:(?:docstring|hint|annotation|function|module|variable|constant|interface|struct|component|screen|"
    r"endpoint|exception|string|provider|fixture|mock)s|classes|queries|sql|code|generated|vendored)\b"
)
_MUST = r"(?:must|should|ha(?:ve|s) to|needs?|requires?|gets?)\b"
_HERE = r"(?:in|for|on) (?:this|our) (?:repo|repository|project|codebase|team)\b(?!'s)"
_ALL_PROJECTS = r"\b(?:in|for|on|across) (?:all|any|every) (?:of )?(?:my )?(?:project|repo)"

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|, and (?=again|we |never|always|don'?t)")
_OPENERS = _pattern(
    r"(?:(?:[-*]|\d+[.)]|ok(?:ay)?|y|yes|yeah|no(?=,| use | never| always| don)|nice|great|good|cool|thanks|and|"
    r"but|also|so|now|then|oh|btw|fyi|heads up|important(?=:)|one more thing(?: -)?|"
    r"again(?= you)|actually|please|pls|just|finally|note(?: that|(?=:))|let'?s|(?:can|could|would) you|i want you to|"
    r"(?:make sure|ensure|be sure)(?: to|(?: that)? (?:you|we))|you (?:need|have) to|you (?:should|must))[\s,:!]+)*"
)
_FOR_GOOD = _pattern(
    r"\b(?:from (?:now|here) on(?: out|wards?)?|going forward|as a (?:general )?rule(?: of thumb)?)\b[,:]?"
    r"|^(?:for future reference|(?:in|for) (?:the )?future(?!,? we)|next time|(?:new |house |team )?rule(?=:))\b[,:]?"
)
# The agent is plainly the one who is meant, so any verb will do.
_ADDRESSED = _pattern(
    r"^(?:please )?(?:you (?:should|must)|make sure (?:you|to)|remember to) (?:always|never) "
    r"|, we (?:never|don'?t) do that\b"
)
# These lead as often to an order that the agent has just failed to carry out.
_REMINDER = _pattern(
    r"^(?:for the record|keep in mind(?: that)?|remember(?: that|(?=[,:]))|(?:again|for the \w+ time)(?=[,:])|"
    r"(?:i(?: have|'ve)?(?: already)? (?:told|asked)|i keep (?:telling|asking)|"
    r"how many times do i have to (?:tell|ask))"
    r" you(?: (?:(?!\bn(?:ot|ever)\b)[\w ]){1,20}?)??(?: to| that|(?=[,:]| n(?:ot|ever) to )))\b[,:]?"
)
_ONE_ORDER = _pattern(
    r"^(?!.*\b(?:before|after|when|whenever|every|each|always|first)\b)"
    rf"(?:(?:remove|delete|drop|(?:{_NOT} )?(?:change|touch))\b|(?!use|keep|avoid){_VERBS} the\b|use an? )"
)
_INTO_A_GUIDE = _pattern(
    r"\b(?:add|put|note|write|mention|update|extend|said|to)\b.{0,60}\b(?:claude|agents)\.md\b.{0,40}?(?: that|:) "
)
_FROM_A_GUIDE = _pattern(
    r"^(?:(?:didn|doesn|don|isn)'?t .{0,40}|(?:your |the |our )?)\b(?:claude|agents)\.md\b "
    rf"(?:(?:say|suggest|tell|ask)s? )?(?:that )?(?:(?:you|we) )?(?:to |should |must )?(?={_VERBS}|{_NOT}|always)"
)
_DIRECTIVE = _pattern(
    rf"^(?:(?:always |only |when [^,]+, )?{_VERBS}|{_NOT}|no \w|you (?:can|may) {_VERBS}|remember to )"
    rf"|(?<!if )(?<!think )\b(?:we|you) (?:(?:{_MUST}(?: to)?|want to|don'?t|do not) (?:not |also )?{_VERBS}|always|"
    r"never|only|use|stay|stick)"
    rf"|^(?:[\w-]+ ){{0,3}}(?:(?<!the ){_WORK}|{_CODE}) (?:{_MUST}|go(?:es)?\b|lives?\b|uses?\b)"
)
_LASTING = _pattern(
    r"(?:^|, |^(?:\S+ )?\S+: |^remember to )(?:always|never) (?:ever )?"
    r"(?:use|run|commit|push|force|rebase|amend|ask|(?:answer|reply)(?! the )|prefer|hard-?code)\b"
    # Other verbs also tell a program what to do, so the sentence must speak of the work itself.
    rf"|^(?:always|never|(?:don'?t|do not) ever) (?:ever )?{_VERBS}.*"
    rf"(?:\b{_WORK}|(?<!the )\b{_CODE}|\b(?:docs?|documentation|push\w*|by hand|you|yourself)\b|\.md\b)"
    rf"|^(?:{_NOT} {_VERBS}|use ).{{3,100}}, (?:ever|always)$|^use (?!.* for ).{{3,60}}, never \w"
    r"|^(?:always|never) .{3,100} before (?:committing|pushing|you (?:commit|push)|\w+ing an? (?:pr|pull request))\b"
    r"|^stop (?:adding|putting|writing|using) (?!the ).{0,60}\b(?:commit(?:s| messages)|comments|docstrings|prs)\b"
    r"|(?:^|, )we (?:(?:(?:should |must )?(?:always|never)|only|don'?t|do not) "
    rf"(?:use(?! (?:too|more|two|one|the|any of)\b)|"
    rf"allow(?=.*\b(?:{_WORK}|{_CODE}))|commit|push|squash|rebase|deploy|mock)"
    r"|(?:always|never|only) do(?! (?:it|this|that))|prefer(?! the ))\b"
    r"|^we use (?!an? |the )[^,]{2,40}(?:,| and) not [a-z][^,]*$"
    rf"|^(?:our convention|the convention (?:here|{_HERE})) is (?!an? )|^our (?:policy|rule) is (?:that|to) "
    rf"|^(?:{_NOT}|no |(?:only )?use (?!\S+ to )|we (?:use|don'?t|do not)\b).{{0,120}}(?:{_HERE}|{_ALL_PROJECTS})"
    rf"|^{_HERE},? (?:(?:we |you )?(?:use(?! an? )|{_NOT}|always|only)|we (?:put|keep|write|name)\b)"
    rf"|^(?:every|each|any) (?:[\w-]+ )?(?!comment|import)(?:{_WORK} {_MUST}|\w+ {_MUST} .{{0,30}}\b(?:tests?|docs)$)"
    rf"|^(?:all )?(?:commit messages|commits|prs|pull requests|pr titles|branch names) (?:{_MUST}|are always|never)"
    rf"|^(?:all (?:public|exported|new) {_CODE} {_MUST}|(?:{_WORK}s|{_CODE}) (?:must|should) (?:always|never))"
    rf"|^(?:whenever|(?:every|each|any) ?time) (?:you(?! (?:like|want|can|are|have|get))|we(?= {_VERBS})) [^,]{{3,80}}"
    rf"(?:, (?:please |always |make sure to )?|,? you {_MUST}(?: to)? ){_VERBS}"
    rf"|^{_VERBS}.{{3,100}} (?:(?:whenever|(?:every|each) time) you|(?:before|after) (?:every|each|any) {_WORK})"
    rf"|^(?:when|before|after) (?:committing|pushing|you (?:commit|push)|\w+ing (?:an? )?{_WORK}),? "
    rf"(?:always|never|we (?:{_MUST}|want|always))"
    rf"|^(?:{_NOT}|no need to) (?:use|run|commit|push|squash|rebase|amend|ask|{_VERBS}(?=.*\b(?:{_WORK}|{_CODE})))"
    r".{3,100} (?:any ?more|ever again)\b(?!, (?:i|just) )"
    r"|^prefer (?!the |an? |option |to )\w|\bus(?:e|ing) .{3,80} (?:wherever (?:we|you) can|whe[nr]ever possible)\b"
    # A reason that tells what always follows, and not how things stand today.
    rf"|^{_NOT} (?!run){_VERBS} (?:\w+ )?{_WORK}s(?: -|,| because| as| since) (?:it|that) (?!is|was|has)\w+s\b"
    r"|^i (?:always|generally|usually) (?:prefer\b|(?:want|like) (?!to ))|^i never want you to "
)
# A condition or a user that belongs to the running program, with no word of the work after it.
_AT_RUN_TIME = _pattern(
    r"\b(?:(?:if|when|whenever|after|before|once) (?:the|an?|one|both|their|\w+(?= fails))|the users?|with \d{3})\b"
    rf"(?!.*\b(?:{_WORK}|(?:you|yourself|me|ci|suite|build|lint\w*|push|merge|task|spec|plan)\b))"
)
# What is to be done now, after a rule or a remark.
_AND_NOW = _pattern(
    r"(?:,|,? so) (?:(?:please|pls) )?(?:(?:can|could) you|just (?:explain|show|tell)|go back|"
    r"(?:remove|delete|drop|fix|switch|revert|replace|ignore|undo) (?:it|the|them|that)|.* accordingly)\b.*"
)
_ONCE = _pattern(
    r"\b(?:this time|for now|for the moment|(?:just|this) once|right now|today|yet|until|"
    r"(?:in|for|on|with) (?:this|that|these|those) (?!repo|project|codebase|team))"
)
_ONE_TASK = _pattern(r"\b(?:this (?:time|once)|for (?:now|today)|for this (?:one|task|ticket|pr|change|commit|run))\b")
_HABIT = _pattern(r"\b(?:always|never|every|again|usually|normally|in general|next time|future)\b")
# Words that mean nothing outside their conversation.
_POINTS = _pattern(
    r"\b(?:this|these|those)\b(?! (?:repo|project|codebase|team))|\b(?:above|below|there|option \w|phase|step \d)\b"
    r"|\bthe (?:other|second|latter|former)\b"
    r"|^(?:\S+ ){1,3}(?:it|them|(?<!sure )that(?! are| were| have)|so)\b(?! (?:just|only))|#\d|https?:"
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
_TAKES_BACK = _pattern(r"(?:actually|wait),? (?:no\b|never ?mind)|scratch that")
_ASIDE = re.compile(r" \([^()]*\)")
_CLAUSE_END = _pattern(
    rf"(?:[,;] | - (?={_VERBS})| (?=then |but )| (?:and|\+|&) (?=then |also |please |ensure |fix |{_NOT}|{_VERBS}))"
    r"(?=(?:[^`]*`[^`]*`)*[^`]*$)"
)
_MANNER_OF_HANDING_IN = _pattern(
    r"^\w+ (?:an? |the )?(?!new |a |an |the |another |separate )\w+ (?:pr|pull request)\b"
    r"|^.{0,30}? (?:as (?!well|is)|against |using |with(?:out)? (?:--|sign))"
)
# However often it is asked for, this is the person's decision each time.
_GOES_LIVE = _pattern(r"(?:re-?)?run .*\b(?:deploy|apply|publish|release|rollout)\b")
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
            if _TAKES_BACK.match(following):
                continue
            if re.match(r"(?i)except|unless", following):
                text = f"{text}, {following[0].lower()}{following[1:].rstrip('.!')}"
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
    if hint := _FROM_A_GUIDE.match(text):
        text = text.rstrip("?")
    guide = hint or _INTO_A_GUIDE.search(text)
    is_marked = guide or _FOR_GOOD.search(text) or _ADDRESSED.search(sentence)
    is_reminder = _REMINDER.match(text)
    text = _bare(text[guide.end() :] if guide else _REMINDER.sub("", _FOR_GOOD.sub("", text)).strip()).rstrip(" .!")
    text = re.sub(r"^never to ", "never ", re.sub(r"^not (?:to )?", "don't ", text))
    is_whole = not text.endswith(("?", ":"))
    if order := _AND_NOW.search(text):
        text = text[: order.start()]
        # Without such a word, what leads up to an order is only its background.
        is_whole &= bool(is_marked or re.search(r"(?i)\b(?:always|never)\b|^we (?:don'?t|do not) ", text))
    is_meant = is_marked or (is_reminder and not _ONE_ORDER.match(text))
    is_rule = _LASTING.search(text) or (is_meant and _DIRECTIVE.search(text))
    is_whole &= not any(each.search(without_reason(text)) for each in (_POINTS, _AT_RUN_TIME))
    return text if is_rule and is_whole and gist(text).terms else None


def _passing(clause: str, sentence: str, milestone: str | None, follows_work: bool) -> Said | None:
    """A clause that would be a rule if it were a habit: a prohibition, a preference, or a chore that was left out."""
    text = _TRAILER.sub("", _REQUEST.sub("", clause))
    text = re.sub(r"(?i)^you forgot (?=the |an? )", "Don't forget ", text)
    said = gist(text)
    if len(text.split()) > _MOST_WORDS_IN_PASSING or _POINTS.search(text) or not said.terms:
        return None
    # Cut off from its condition, the clause would say more than the person did.
    if re.match(r"(?i)(?:if|unless) ", _bare(sentence)) and re.match(rf"(?i){_NOT}|use ", text):
        return None
    found = Said(_tidy(text), sentence, True, milestone_in(text))
    if _HANDS_IN.match(text):
        return found if _MANNER_OF_HANDING_IN.match(text) else None
    if re.match(rf"(?i){_NOT} {_VERBS}|stop (?:using|adding|putting|writing) ", text):
        # Holding the agent back from changes, or from handing them in, is how one task is paced.
        is_pacing = re.search(r"(?i)\b(?:commit|push|merge|anything|changes?|code|files?|pr|run|fix)$", text)
        return None if is_pacing or _AT_RUN_TIME.search(text) else found
    if re.fullmatch(r"(?i)(?:write|add) (?:an? |the )?(?:failing )?tests? first\W*", clause):
        return replace(found, text=_tidy(f"{text} first"), manner=True)
    if re.fullmatch(r"(?i)no (?!need|idea|worr|problem|clue|change|error|luck)(?:more )?\w+s", text):
        return found if follows_work and re.search(r"(?i)\b(?:please|pls|no more)\b", sentence) else None
    if text.lower().startswith("use "):
        # "Use a map" is a choice for one piece of code.
        is_choice = re.match(r"(?i)use an? ", text)
        return replace(found, manner=True) if (follows_work or said.unwanted) and not is_choice else None
    if not re.match(rf"(?i)(?:{_CHORES}|don't forget|make sure|ensure) ", text):
        return None
    if _GOES_LIVE.match(text):
        return None
    before = re.search(r"(?i) before (.+)", text)
    if milestone := (before and milestone_in(before[1])) or milestone:
        return replace(found, milestone=milestone)
    if _STRESSED.search(sentence):
        return found
    is_left_out, is_run = bool(_OMITTED.search(sentence)), text.lower().startswith("run ")
    return replace(found, bare=not is_left_out) if follows_work and (is_left_out or is_run) else None


def is_for_one_task(quote: str, words: str) -> bool:
    """Whether the person plainly limited what is quoted from their words to the task at hand."""
    around = [each for each in _SENTENCE_END.split(words) if quote in each or each.strip(" .!?") in quote]
    said = " ".join(around)
    return bool(_ONE_TASK.search(without_reason(said))) and not (_FOR_GOOD.search(said) or _HABIT.search(said))


def _is_exception(sentence: str) -> bool:
    return bool(_ONCE.search(without_reason(sentence)))


def _bare(text: str) -> str:
    opening = _OPENERS.match(text)
    return text[opening.end() if opening else 0 :].replace("\u2019", "'")


def milestone_in(text: str) -> str | None:
    """The command of handing in that a text names. "Squash commits before pushing" goes with the push."""
    parts = (text.lower().partition("before ")[2], text)
    return next((command for part in parts for command, pattern in _MILESTONES.items() if pattern.search(part)), None)


def _tidy(text: str) -> str:
    text = " ".join(re.sub(r"(?<!\S)@(?=[\w./-]+\.\w+\b)", "", text).split())
    return f"{text[0].upper()}{text[1:]}."
