"""A rule: how a person or a team wants work done, stated as lasting or asked for again and again."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import takewhile
from typing import TypeVar

from msgspec.structs import asdict, replace

from wellworn.advice.checks import holds
from wellworn.trace.own_words import own_words
from wellworn_app.lessons.instructions import instructions_in
from wellworn_app.lessons.kinds.base import Found, Kind, Statement, Vote, digest
from wellworn_app.lessons.occasions import in_context, settings_asked
from wellworn_app.lessons.triggers import Check, Trigger
from wellworn_app.lessons.wording import abridges, gist, terms_of, without_reason
from wellworn_app.sessions.analysis import Analysis, Run

T = TypeVar("T", bound=Hashable)

_FINISH = Trigger(finish=True)


class Instruction(Statement, frozen=True, omit_defaults=True):
    passing: bool = False
    """Nothing in its words says that it lasts. It is a rule once it is given in a second session."""


class Rule(Kind[Instruction]):
    name = "rule"
    payload = Instruction
    budget = 1400
    from_people = True

    def mine(self, analysis: Analysis) -> Iterator[Found[Instruction]]:
        work = [step.seq for step in analysis.steps if step.action == "edit"]
        work += [run.step.seq for run in analysis.runs if run.command.role != "look"]
        for step in analysis.steps:
            if step.kind == "prompt" and step.via != "program" and step.seq >= analysis.first_seq:
                words, follows_work = own_words(step.text or ""), any(seq < step.seq for seq in work)
                for said in instructions_in(words, follows_work):
                    if rule := in_context(said, step, analysis):
                        yield Found(Instruction(**asdict(rule), passing=said.passing), step)
                for rule in settings_asked(words, step, analysis):
                    yield Found(Instruction(**asdict(rule), passing=True), step)

    def stated(self, statement: Statement) -> Instruction:
        return Instruction(**asdict(statement))

    def key(self, payload: Instruction) -> str:
        return digest("rule", *payload.text.lower().rstrip(" .!").split())

    def is_tentative(self, payload: Instruction) -> bool:
        return payload.passing

    def cues(self, payload: Instruction) -> set[str]:
        return set(gist(payload.text).terms | gist(payload.quote).terms)

    def stances(self, payload: Instruction) -> set[tuple[frozenset[str], bool]]:
        if payload.group:
            # A setting has one value, so to be for one is to be against the others.
            return {(frozenset([payload.group]), True), (frozenset([payload.group]), False)}
        said = gist(payload.text)
        against = {(terms, False) for terms in (said.unwanted, *said.ruled_out) if terms}
        return against | {(said.wanted, True)} if said.wanted else against

    def same(self, new: Instruction, earlier: Instruction) -> bool:
        if new.group and earlier.group:
            return self.key(new) == self.key(earlier)
        one, other = gist(new.text), gist(earlier.text)
        if new.on == earlier.on and new.check and new.check == earlier.check and not new.check.changed:
            return bool(one.terms & other.terms)
        if one.opposes(other) or other.opposes(one) or _checks_differ(new.check, earlier.check):
            return False
        if _rewords(new, earlier) or _rewords(earlier, new) or _recalls(new, earlier) or _recalls(earlier, new):
            return True
        # A request comes wrapped in its task, so two that led the agent to one step may differ in a word.
        fewer, more = sorted((one.terms | one.situation, other.terms | other.situation), key=len)
        are_chores = new.passing and earlier.passing and not one.unwanted | other.unwanted and new.on
        is_near = len(fewer) < len(more) and len(fewer & more) >= max(3, 0.75 * len(fewer))
        is_near |= fewer == more - terms_of("update")
        if are_chores and new.on == earlier.on and is_near:
            return True
        sides = [side for side in ((one.wanted, other.wanted), (one.unwanted, other.unwanted)) if all(side)]
        # A word more may make another rule, so something else must show that it does not.
        may_abridge = (
            new.passing or earlier.passing or (new.on and new.on == earlier.on) or _share_a_quote(new, earlier)
        )
        is_alike = all(abridges(a, b) if may_abridge else a == b for a, b in sides)
        return bool(sides) and is_alike and _in_one_situation(new, earlier)

    def contradicts(self, new: Instruction, earlier: Instruction) -> bool:
        is_opposite = any((terms, not is_for) in self.stances(earlier) for terms, is_for in self.stances(new))
        is_opposite &= self.key(new) != self.key(earlier)
        return is_opposite and not new.passing and (_in_one_situation(new, earlier) or _forbids_outright(new, earlier))

    def agree(self, votes: Sequence[Vote[Instruction]], shared: bool) -> Statement | None:
        lasting = [vote for vote in votes if not vote.payload.passing]
        if not lasting and len(votes) < 2:
            return None
        # Words that were chosen for the purpose come first, and the fullest of them. Of passing requests, the
        # shortest has least of its own task in it.
        wordings = sorted(lasting, key=lambda vote: (vote.source == "mined", *_fullness(vote.payload.text)))
        wordings += sorted((vote for vote in votes if vote.payload.passing), key=lambda vote: len(vote.payload.text))
        texts = ((vote, text) for vote in wordings for text in (vote.payload.text, without_reason(vote.payload.text)))
        found = next(((vote, text) for vote, text in texts if not shared or _is_common(text, vote, votes)), None)
        if found is None:
            return None
        best, text = found
        # The trigger that a lasting rule came with outweighs those guessed for requests.
        witnesses = votes if shared else [vote for vote in wordings if vote in lasting and vote.payload.on][:1] or votes
        on = _commonest(witnesses, lambda rule: rule.on, shared)
        when = _commonest(witnesses, lambda rule: rule.when if rule.on == on else None, shared)
        check = _commonest([best, *votes], lambda rule: rule.check if on and rule.on == on else None, shared)
        asked_since = [vote.payload.on for vote in takewhile(lambda vote: vote.payload.passing, votes)]
        if not on and not lasting and all(vote.payload.on for vote in votes):
            # With no occasion, a chore would read as an order to do it now.
            on = _FINISH
        elif on and not when and 2 * asked_since.count(_FINISH) >= len(asked_since) > 1:
            # It is asked for as often with no commit in view, so waiting for one would be too late.
            on = replace(on, finish=True)
        return Statement(
            text=text,
            when=when or "",
            on=on,
            check=check,
            group=_commonest(votes, lambda rule: rule.group, shared) or "",
            habit=not lasting,
            # A mined trigger is a guess, and a rule that had to be said again did not come early enough.
            start=len(votes) > 1 or best.source == "mined" or best.payload.start,
            quote="" if shared else best.payload.quote,
            everywhere=not shared and best.payload.everywhere,
        )

    def tried(self, lesson: Statement, analysis: Analysis) -> bool | None:
        """Whether the check held each time that its command ran. What an edit added is not in a trace."""
        check, words = lesson.check, lesson.on and lesson.on.command
        if not check or not words:
            return None
        outcomes: list[bool | None] = []
        has_run, edits = None, [step.seq for step in analysis.steps if step.action == "edit"]
        for run in analysis.runs:
            while edits and edits[0] < run.step.seq:
                has_run, edits = False, edits[1:]
            if run.step.seq >= analysis.first_seq and run.command.begins_with(words) and not run.command.asks_for_help:
                outcomes += _outcomes(check, run, has_run)
            if check.ran and run.command.begins_with(check.ran):
                has_run = run.state != "failed"
        seen = [outcome for outcome in outcomes if outcome is not None]
        return all(seen) if seen else None


def _outcomes(check: Check, run: Run, has_run: bool | None) -> list[bool | None]:
    return [
        holds(run.step.args or "", check.has, run.command) if check.has else None,
        not holds(run.step.args or "", check.lacks, run.command) if check.lacks else None,
        has_run if check.ran else None,
    ]


def _fullness(text: str) -> tuple[int, int, int]:
    """A sort key that puts first the wording that asks most, has the fewest conditions, and gives its reason."""
    return -len(gist(text).terms), len(gist(text).situation), -len(text)


def _checks_differ(one: Check | None, other: Check | None) -> bool:
    """Whether two checks require different commands or files, as `npm run test` and `npm run test:e2e` do."""
    pairs = [(one.ran, other.ran), (one.changed, other.changed)] if one and other else []
    return any(mine and theirs and mine != theirs for mine, theirs in pairs)


def _share_a_quote(one: Instruction, other: Instruction) -> bool:
    shorter, longer = sorted((one.quote.lower().rstrip(".!"), other.quote.lower()), key=len)
    return bool(shorter) and shorter in longer


def _rewords(worded: Instruction, mined: Instruction) -> bool:
    """Whether an agent's rule rewords the very sentence that was mined.

    A shared quote is not enough: it may hold two rules.
    """
    said = gist(mined.text)
    kept = said.terms | said.situation
    words, quoted = without_reason(mined.text).lower(), worded.quote.lower()
    is_verbatim = words in mined.quote.lower() and worded.text.lower().rstrip(".") not in quoted
    is_pair = is_verbatim and (words in quoted or _share_a_quote(worded, mined))
    return is_pair and len(kept & terms_of(f"{worded.text} {worded.when}")) >= max(1, 2 / 3 * len(kept))


def _recalls(request: Instruction, rule: Instruction) -> bool:
    """Whether a passing request only repeats words that a lasting rule was given with."""
    asked = gist(request.text).terms
    is_quoted = len(asked) > 1 and asked <= terms_of(rule.quote)
    return request.passing and not rule.passing and is_quoted and bool(asked & terms_of(rule.text))


def _in_one_situation(one: Instruction, other: Instruction) -> bool:
    """Whether two rules apply in the same situation, which one may name and the other leave to its trigger."""
    mine, theirs = gist(one.text).situation, gist(other.text).situation
    if mine and theirs:
        return abridges(mine, theirs)
    situation, naming, silent = (mine, one, other) if mine else (theirs, other, one)
    # The trigger of a passing request is only where it happened to be made.
    on = naming.on if silent.passing else silent.on
    return (one.passing and other.passing) or situation <= terms_of((on and on.command) or "")


def _forbids_outright(new: Instruction, earlier: Instruction) -> bool:
    """Whether a rule forbids, in every situation, what another asks for in one."""
    said = gist(new.text)
    # A trigger narrows it, unless that is only the command that it forbids.
    is_narrowed = new.on not in (None, earlier.on) and not terms_of((new.on and new.on.command) or "") & said.unwanted
    is_outright = not (said.situation or new.when or is_narrowed)
    return is_outright and bool(said.unwanted) and said.unwanted == gist(earlier.text).wanted


def _is_common(text: str, vote: Vote[Instruction], votes: Sequence[Vote[Instruction]]) -> bool:
    """Whether other people have also said all of `text`."""
    others = [each.payload for each in votes if each.person != vote.person and not each.echo]
    return not vote.echo and terms_of(text) <= terms_of(" ".join(f"{each.text} {each.quote}" for each in others))


def _commonest(votes: Sequence[Vote[Instruction]], part: Callable[[Instruction], T | None], shared: bool) -> T | None:
    """The value of `part` that most votes have, the newest on a tie. For a team, two people must have had it."""
    people: dict[T, list[Hashable]] = defaultdict(list)
    for vote in votes:
        if (value := part(vote.payload)) and not (shared and vote.echo):
            people[value].append(vote.person)
    enough = (value for value in people if len(set(people[value])) > shared)
    return max(enough, key=lambda value: len(people[value]), default=None)


KIND = Rule()
