import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.packs import SAMPLES
from wellworn.packs.capabilities import parse_capability, write_capability
from wellworn.packs.errors import PackError
from wellworn.packs.manifest import Manifest
from wellworn.packs.pack import read_pack
from wellworn.packs.primitives import FACETS, KINDS, Primitive

V4, V3 = Manifest("p", primitive_format="inline-tag-v0.4"), Manifest("p")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

AWKWARD = ["}", "\\}", "{", "---", "  > x", "[claim] x", "# x", "<!-- id: x -->", "**Why:** x", "type: claim", "    x"]
line = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", exclude_characters="\r\n\xa0"), max_size=12)
words = st.from_regex(r"[a-z][a-z0-9-]{0,8}", fullmatch=True)


@st.composite
def primitives(draw):
    kind = draw(st.sampled_from(KINDS))
    lines = draw(st.lists(line, min_size=1, max_size=4).filter(lambda lines: "".join(lines).strip()))
    is_demo = kind == "demonstration"
    # Only an example keeps its blank lines and outer spaces.
    text = "\n".join(lines) if is_demo else "\n".join(line.rstrip() for line in lines if line.strip()).strip()
    facets = {facet.name: draw(st.sampled_from(facet.values)) for facet in FACETS[kind]}
    reason = "\n".join(line.rstrip() for line in draw(st.lists(line, max_size=3)))
    illustrates = tuple(draw(st.lists(words, max_size=2))) if is_demo else ()
    return Primitive(
        kind, text, facets, reason, draw(st.just("") | words), illustrates, draw(st.sampled_from(["", '{"a": 1}']))
    )


@seeded
@given(st.lists(primitives(), max_size=4), st.sampled_from(["\n", "\r\n"]))
def test_writing_then_parsing_returns_the_same_primitives(written, newline):
    read = parse_capability("a.md", write_capability("a: b", written).replace("\n", newline), V4)
    assert (read.primitives, read.applies_to, read.warnings) == (written, "a: b", [])


@seeded
@given(st.lists(line | st.sampled_from(["[demo mixed] {", "force: [a]", "type: goal", "? [", ""])), st.booleans())
def test_any_text_parses_or_is_refused_with_its_line(lines, inline):
    try:
        capability = parse_capability("a.md", "\n".join(lines), V4 if inline else V3)
    except PackError as error:
        assert 1 <= int(str(error).split(":")[1]) <= len(lines)
    else:
        assert all(primitive.text.strip() for primitive in capability.primitives)


def test_inline_tags_are_read():
    principles, context = read_pack(SAMPLES / "tiny-pack").capabilities()
    assert principles.primitives[1:] + context.primitives == [
        Primitive(
            "directive",
            "In shelf labels, always list allergens.",
            {"force": "must", "scope": "org", "stability": "permanent"},
            "Customers choose by the label.\nStaff cannot answer for every loaf.",
        ),
        Primitive(
            "demonstration",
            "Walnut rye\n[contains: rye, walnut]",
            {"valence": "positive"},
            "Name first, allergens second.",
            illustrates=("allergen-labels",),
        ),
        Primitive("claim", "The oven has three decks and a limit of 280 °C.", {"stability": "tactical"}),
    ]


def test_front_matter_is_read():
    [capability] = read_pack(SAMPLES / "edge-pack").capabilities()
    assert [(p.kind, p.text, p.reason) for p in capability.primitives] == [
        (
            "directive",
            "When the kitchen is cold, prefer a longer proof over more yeast.",
            "Extra yeast flattens the flavour.",
        ),
        ("claim", "The starter is six years old.", ""),
    ]


def test_a_rule_inside_a_front_matter_body_opens_nothing():
    text = "---\ntype: demo\nvalence: mixed\nillustrates: [a, b]\n---\nOne\n---\ntitle: Two\n---\nThree\n"
    [demo] = parse_capability("a.md", text, V3).primitives
    assert (demo.text, demo.illustrates) == ("One\n---\ntitle: Two\n---\nThree", ("a", "b"))


def test_wrapped_text_is_kept_and_stray_prose_is_reported():
    text = "Some words.\n[docs](https://example.com)\n\n[directive may] Push to main\nonly on Fridays. {\n"
    capability = parse_capability("a.md", text, V4)
    assert [primitive.text for primitive in capability.primitives] == ["Push to main\nonly on Fridays. {"]
    assert [warning.split(":")[1] for warning in capability.warnings] == ["1", "2"]


@pytest.mark.parametrize(
    ("manifest", "text", "cause"),
    [
        (V4, "[directive org] x", "expected force at position 1 for directive, got org"),
        (V4, "[goal must, session] x", "expected scope at position 2 for goal, got session"),
        (V4, "[demo] x", "expected valence at position 1"),
        (V4, "[claim tactical, org] x", "surplus facet 'org'"),
        (V4, "[rule] x", "unknown type 'rule'"),
        (V4, "[claim]", "this claim is empty"),
        (V4, "[demo positive] {\nx", "this body is never closed"),
        (V3, "---\ntype: claim\nstability: seasonal\n---\nx", "expected stability"),
        (V3, "---\ntype: rule\n---\nx", "expected YAML"),
        (V3, "[claim] x", "an inline tag in a v0.3 pack"),
    ],
)
def test_errors_name_the_file_and_line(manifest, text, cause):
    with pytest.raises(PackError, match=f"^memory/a.md:5: {cause}"):
        parse_capability("a.md", f"---\ntype: cluster\n---\n\n{text}", manifest)


def test_wording_and_dangling_ids_only_warn(shop):
    text = "<!-- id: seed -->\n[directive] Fix the seed.\n\n[demo positive, illustrates: seed other] seed(1)\n"
    report = shop.run("check", shop.pack(text=text)).stdout
    assert "PASS: 2\nWARN: 2" in report and "md:4: no primitive has the id 'other'" in report


def test_colour_codes_hide_no_primitive_and_an_empty_file_is_reported(shop):
    found = shop.json("check", shop.pack(text="\x1b[32m[claim] It is green.\x1b[0m\n"))["primitives"]
    assert [each["text"] for each in found["operating-principles.md"]] == ["It is green."]
    assert "operating-principles.md:1: the file is empty" in shop.run("check", shop.pack(text="")).stdout
