"""A managed block inside a person's file. Putting one in and taking it out returns the file byte for byte."""

import codecs
import re
from dataclasses import dataclass

from wellworn.packs.errors import PackError

_MARKER = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*(<!-- amp:(begin|end) (\S+) -->)", re.M)
_FORGED = re.compile(r"<!--\s*amp\s*:\s*(begin|end)", re.I)


@dataclass(frozen=True)
class Block:
    start: int
    end: int
    text: str


def forges_marker(text: str) -> bool:
    return bool(_FORGED.search(text))


def find_blocks(content: bytes) -> dict[str, Block]:
    """Find the managed blocks, by name.

    Unpaired markers are refused, since the text between may be the person's own.
    """
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise PackError("it is UTF-16 text; save it as UTF-8")
    blocks: dict[str, Block] = {}
    markers = _MARKER.finditer(content)
    for begin in markers:
        end, name = next(markers, None), begin[3].decode(errors="replace")
        if begin[2] != b"begin" or end is None or end.group(2, 3) != (b"end", begin[3]) or name in blocks:
            line = content.count(b"\n", 0, begin.start()) + 1
            raise PackError(f"the amp marker on line {line} is repeated or has no partner; mend or delete it")
        text = content[begin.end() : end.start()].decode(errors="replace").replace("\r\n", "\n").strip("\n")
        blocks[name] = Block(begin.start(1), end.end(), text)
    return blocks


def put_block(content: bytes | None, name: str, text: str) -> bytes:
    """Add or replace a block. `content` is None when the file does not exist."""
    newline = newline_of(content or b"")
    lines = [f"<!-- amp:begin {name} -->", *re.split(r"\r\n|\r|\n", text), f"<!-- amp:end {name} -->"]
    block = newline.join(line.encode() for line in lines)
    if content is None:
        return block + newline
    if old := find_blocks(content).get(name):
        return content[: old.start] + block + content[old.end :]
    # The file goes on ending as it did, with or without a line end. That is how removal knows what to restore.
    if content.endswith(b"\n") or not content:
        return content + newline + block + newline
    return content + newline + newline + block


def remove_block(content: bytes, name: str) -> bytes | None:
    """Remove a block. Returns None when the file was made for the block and holds nothing else."""
    block = find_blocks(content).get(name)
    if not block:
        return content
    newline = b"\r\n" if b"\r\n" in content[block.start : block.end] else b"\n"
    before, after = content[: block.start], content[block.end :]
    if not before:
        return after.removeprefix(newline).removeprefix(newline) or None
    if not after:
        return before.removesuffix(newline).removesuffix(newline)
    if before.removesuffix(newline)[-1:] in (b"", b"\n"):  # Otherwise the person has since filled our blank line.
        before = before.removesuffix(newline)
    return before + after.removeprefix(newline)


def newline_of(content: bytes) -> bytes:
    return b"\r\n" if 0 < content.count(b"\n") == content.count(b"\r\n") else b"\n"
