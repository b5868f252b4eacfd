"""The periods that a query names, in English or as ISO dates."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

Period = tuple[datetime, datetime]

# "In March" names no year, so it means each March of this many.
YEARS_BACK = 25

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_COUNTS = ["a", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}

_MONTH = (
    "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_COUNT = rf"(?P<count>\d{{1,3}}|one|few|couple of|{'|'.join(_COUNTS)})"
_UNIT = "(?P<unit>day|week|month|year)"
# Longest first: what one form has matched is hidden from the rest.
_FORMS = [
    re.compile(rf"(?<![\w./-]){form}(?![\w/])")
    for form in (
        rf"{_YEAR}[-/](?P<month>[01]\d)(?:[-/]{_DAY})?(?:t[\d:]+z?)?",
        rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
        rf"{_MONTH} {_DAY}(?:, ?{_YEAR}| (?P<year2>(?:19|20)\d\d))?",
        rf"{_MONTH},? (?:of )?{_YEAR}",
        # "May" and "march" are verbs too, so a bare month needs its preposition.
        rf"(?:in|during|of|from|since|early|late|mid|(?P<which>last|this))[ -]{_MONTH}",
        rf"q(?P<quarter>[1-4]) (?:of )?{_YEAR}",
        rf"(?:in|during|of|from) {_YEAR}",
        rf"{_COUNT} {_UNIT}s? (?P<ago>ago)",
        rf"(?:the (?:last|past)|past|last(?= \w+ {_UNIT.replace('P<unit>', ':')}s)) (?:{_COUNT} )?{_UNIT}s?(?! of)",
        r"(?<!the )(?P<which>last|this) (?P<calendar>week|month|year)(?! of| before)",
        rf"(?:last|on) (?P<weekday>{'|'.join(_WEEKDAYS)})",
        r"(?P<named>today|this morning|yesterday|last night)",
    )
]
_HINT = re.compile(rf"\d|\b(?:{'|'.join(_MONTHS)}|ago|last|past|this)|day\b")
_TIME_WORDS = re.compile(
    rf"\b(?:yesterday|today|tonight|tomorrow|recently|ago|since|{'|'.join(_WEEKDAYS)}|{_YEAR}|(?:in|on) {_MONTH}"
    r"|(?:last|next|this|past) (?:night|week|weekend|month|year|spring|summer|autumn|fall|winter|mon|tues?|wed|thu|fri)"
    r"|(?:day|week|month|year)s)\b",
    re.IGNORECASE,
)
_ASKS_WHEN = re.compile(r"\s*when\b|.*\b(?:how long|(?:what|which) (?:date|day|week|month|year))\b", re.IGNORECASE)


class Moment(NamedTuple):
    at: datetime
    label: str
    """The date, no more exactly than it was said."""


def tells_time(text: str) -> bool:
    return _TIME_WORDS.search(text) is not None


def asks_when(query: str) -> bool:
    return _ASKS_WHEN.match(query) is not None


def periods(query: str, now: datetime) -> list[Period]:
    """Each period that the query may mean, in the time zone of `now`."""
    query = query.lower()
    found: list[Period] = []
    if _HINT.search(query):
        for form in _FORMS:
            for match in list(form.finditer(query)):
                # "31 February" names no period.
                with suppress(ValueError, OverflowError):
                    found += _read({name: said for name, said in match.groupdict().items() if said}, now)
                query = query.replace(match[0], " ")
    return list(dict.fromkeys(found))


def moment(phrase: str, said_at: datetime) -> Moment | None:
    """Resolve a phrase such as "yesterday", said at `said_at`, on the speaker's calendar."""
    begun = [(start, end) for start, end in periods(phrase, said_at) if start <= said_at]
    if not begun:
        return None
    start, end = max(begun)
    # "Today" is no earlier than what was said this morning.
    if end > said_at:
        return Moment(said_at, str(said_at.date()))
    if end - start == timedelta(1):
        return Moment(start, str(start.date()))
    if "ago" in phrase.lower().split():
        middle = _midnight(start + (end - start) / 2)
        return Moment(middle, f"about {middle.date()}")
    return Moment(start, f"{start.date()} to {(end - timedelta(microseconds=1)).date()}")


def _read(said: dict[str, str], now: datetime) -> Iterator[Period]:
    today = _midnight(now)
    year = int(said.get("year") or said.get("year2") or 0)
    back = said.get("which") == "last"
    if "month" in said:
        month = int(said["month"]) if said["month"].isdigit() else _MONTHS.index(said["month"][:3]) + 1
        if "which" in said:
            year = now.year - (back and month >= now.month)
        for each in [year] if year else range(now.year - YEARS_BACK, now.year + 1):
            first = today.replace(each, month, 1)
            yield _days(first.replace(day=int(said["day"])), 1) if "day" in said else _months(first, 1)
    elif "quarter" in said:
        yield _months(today.replace(year, int(said["quarter"]) * 3 - 2, 1), 3)
    elif year:
        yield _months(today.replace(year, 1, 1), 12)
    elif "unit" in said:
        count = said.get("count", "a").replace("one", "a").replace("couple of", "two").replace("few", "three")
        unit = timedelta(_DAYS_IN[said["unit"]])
        then = now - unit * (int(count) if count.isdigit() else _COUNTS.index(count) + 1)
        if "ago" not in said:
            yield then, now
        else:
            yield _days(_midnight(then), 1) if said["unit"] == "day" else (then - unit / 2, then + unit / 2)
    elif said.get("calendar") == "week":
        yield _days(today - timedelta(today.weekday() + 7 * back), 7)
    elif said.get("calendar") == "month":
        yield _months((today.replace(day=1) - timedelta(back)).replace(day=1), 1)
    elif "calendar" in said:
        yield _months(today.replace(now.year - back, 1, 1), 12)
    elif "weekday" in said:
        yield _days(today - timedelta((today.weekday() - _WEEKDAYS.index(said["weekday"])) % 7 or 7), 1)
    else:
        yield _days(today - timedelta(said["named"] in ("yesterday", "last night")), 1)


def _midnight(time: datetime) -> datetime:
    return time.replace(hour=0, minute=0, second=0, microsecond=0)


def _days(first: datetime, count: int) -> Period:
    return first, first + timedelta(count)


def _months(first: datetime, count: int) -> Period:
    years, month = divmod(first.month - 1 + count, 12)
    return first, first.replace(first.year + years, month + 1)
