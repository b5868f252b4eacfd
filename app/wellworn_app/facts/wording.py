"""When two names are the same name, and how a fact reads. Only spelling is folded: nothing merges by likeness."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

from wellworn_app.search.terms import terms

MOST_KEY_CHARS = 300
_MOST_NAME_WORDS = 4
# "X uses Y" says less than any other attribute with the same value, so it joins such a fact.
VAGUE = "use"
EVENT = "event"
DECISION = "decision"
# The attribute of a document's own word that it is superseded or rejected. That is a denial, so never a listed fact.
RETIRED = "document retired"

_SYNONYMS = {
    **dict.fromkeys(["own", "owned", "owns", "owning team"], "owner"),
    **dict.fromkeys(["led", "leads", "leader", "team lead"], "lead"),
    **dict.fromkeys(["maintained", "maintains"], "maintainer"),
    **dict.fromkeys(["managed", "manages"], "manager"),
    **dict.fromkeys(["listens on", "listens on port", "listening port"], "port"),
    **dict.fromkeys(["uses", "using"], VAGUE),
}
# A subject has any number of these at once, whatever a caller or a model says.
_LISTS = re.compile(
    rf"{VAGUE}|{EVENT}|has|used|called|(?:depend|call|contain|include|require|need|support|import|like|know)s?(?: on)?"
    r"|(?:talk|relate|connect|link)(?:s|d|ed)? to|member(?: of)?|works (?:on|with)|dependency|tag|note"
)
_NO_LINK = re.compile(rf"(?:.* )?(?:{EVENT}|{DECISION}|status|state|command|priority|level|colou?r)")
_NOT_A_NAME = re.compile(r"[\W_]*\d.*|true|false|yes|no|on|off|none|enabled|disabled|unknown")
_VERB = re.compile(r"(?:is|are|was|has|runs|uses|owns|leads|calls|needs|requires|contains|\w+s (?:on|to|in|with))\b")
_PARTICIPLE = re.compile(r"(?:\w+(?:ed|en)|built|kept|run|part) (?:by|in|on|to|at|of)")


def fold(text: str) -> str:
    """Normalise away the case, spacing and markup in which two copies of a text may differ."""
    return " ".join(re.sub(r"[`*\"'‘’“”]", "", unicodedata.normalize("NFKC", text).casefold()).split()).rstrip(".!")


def name_key(name: str) -> str:
    """Normalise a name. `The Ledger service` is `ledger`, and `shard_11` is `shard-11`, which is never `shard-12`."""
    key = fold(name).replace("\\", "/").removeprefix("./").removeprefix("the ")
    key = re.sub(r"(?<=\w)[ _-](?=\w)", " ", key)
    return re.sub(r"(?<=\d) (?=[a-z%]+$)", "", key).removesuffix(" service")[:MOST_KEY_CHARS]


def value_key(value: str) -> str:
    """Normalise a value as a name, so that it can match a subject.

    A long one is hashed, since it may differ only at its end.
    """
    return name_key(value) if len(value) < MOST_KEY_CHARS else hashlib.sha256(fold(value).encode()).hexdigest()


def attribute_key(attribute: str) -> str:
    words = re.sub(r"^(?:is|are|the|its) | by$", "", " ".join(re.split(r"[ _-]+", fold(attribute))))
    return _SYNONYMS.get(words, words)[:MOST_KEY_CHARS]


def attribute_terms(text: str) -> set[str]:
    """A text's search terms with synonyms unified, so that "who leads" matches "is led by"."""
    return set(terms(" ".join(_SYNONYMS.get(word, word) for word in re.findall(r"\w+", text.casefold()))))


def same_sense(attribute: str, other: str) -> bool:
    """Whether two attributes mean the same: the terms of one are all in the other."""
    first, second = (attribute_terms(attribute_key(each)) for each in (attribute, other))
    return first <= second or second <= first


def is_role(attribute: str) -> bool:
    """Whether an attribute is a role, such as owner or lead, which a vague "uses" does not repeat."""
    return attribute_key(attribute) in ("owner", "lead", "maintainer", "manager", "reports to")


def takes_many(attribute: str) -> bool:
    return bool(_LISTS.fullmatch(attribute_key(attribute)))


def links(attribute: str, value: str) -> bool:
    """Whether the value could be a subject itself. Two services with one timeout are not neighbours."""
    key = name_key(value)
    return (
        len(value.split()) <= _MOST_NAME_WORDS
        and not _NOT_A_NAME.fullmatch(key)
        and not _NO_LINK.fullmatch(attribute_key(attribute))
    )


def possible_names(text: str) -> set[str]:
    """The key of every short run of words, to find which known subjects a text names."""
    words = [re.sub(r"['’]s$", "", word.strip(".,;:!?()[]{}<>")) for word in text.split()]
    runs = (words[at : at + size] for at in range(len(words)) for size in range(1, _MOST_NAME_WORDS + 1))
    return {name_key(" ".join(run)) for run in runs} - {""}


def plain_words(text: str) -> list[str]:
    return [word for each in text.casefold().split() if (word := each.strip(".,:;!?`'\"()"))]


def word_runs(texts: Iterable[str], size: int = 4) -> set[tuple[str, ...]]:
    """Every run of `size` words in the texts. Two texts that share one were hardly written apart."""
    return {tuple(words[at : at + size]) for words in map(plain_words, texts) for at in range(len(words) - size + 1)}


def project_name(project: str | None) -> str:
    """The subject that "we" stands for: the project's last name, or `team`."""
    return project.rpartition("/")[2] if project else "team"


def statement(subject: str, attribute: str, value: str) -> str:
    attribute = attribute.replace("_", " ")
    if attribute == EVENT:
        line = f"{subject}: {value}"
    elif attribute.startswith("choice for "):
        line = f"{subject} uses {value} {attribute.removeprefix('choice ')}"
    elif _PARTICIPLE.fullmatch(attribute):
        line = f"{subject} is {attribute} {value}"
    else:
        line = f"{subject} {attribute}{'' if _VERB.match(attribute) else ':'} {value}"
    return " ".join(line.split())
