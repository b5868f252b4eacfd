from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wellworn_app.search import passages
from wellworn_app.search.dates import periods
from wellworn_app.search.decay import strength
from wellworn_app.search.terms import terms

NOW = datetime.fromisoformat("2026-03-18T10:00+13:00")  # A Wednesday.


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("see src/billing/retry_policy.py.", "retry_policy.py"),
        (r"C:\repo\billing\retry_policy.py", "billing"),
        ("loadTenantConfig()", "tenant config"),
        ("HTTPServerError", "server errors"),
        ("push with --force-with-lease", "--force-with-lease"),
        ("Zoë's café in Łódź", "zoe cafe lodz"),
        ("ＡＰＩ ｶﾀｶﾅ", "api カタカナ"),
        ("fixed in a3f9c2d1e07b", "a3f9c2d"),
        ("使用Redis做缓存", "redis 缓存"),
        ("written in C++.", "c++"),
    ],
)
def test_a_query_finds_its_terms_in_the_text(stored, asked):
    assert terms(asked) and set(terms(asked)) <= set(terms(stored))


def test_a_flag_is_not_its_word():
    assert "--force" not in terms("force it")


@given(
    st.lists(st.sampled_from(["word ", "\n", "\r\n\r\n", "。", "\n## T\n", "x" * 700, " " * 900, ". "]), max_size=40)
)
def test_passages_are_short_and_lose_only_white_space(pieces):
    text = "".join(pieces)

    cut = passages.cut(text)

    assert "".join("".join(cut).split()) == "".join(text.split())
    assert all(len(passage) <= passages.MAX_CHARS for passage in cut)


@pytest.mark.parametrize(
    ("query", "first", "after"),
    [
        ("what broke yesterday?", "2026-03-17", "2026-03-18"),
        ("decisions last week", "2026-03-09", "2026-03-16"),
        ("last month's outage", "2026-02-01", "2026-03-01"),
        ("the past 3 days", "2026-03-15", "2026-03-18"),
        ("two weeks ago", "2026-02-28", "2026-03-07"),
        ("on Monday", "2026-03-16", "2026-03-17"),
        ("in March", "2026-03-01", "2026-04-01"),
        ("last December", "2025-12-01", "2026-01-01"),
        ("on 3rd of June, 2023", "2023-06-03", "2023-06-04"),
        ("Sept. 5 2024", "2024-09-05", "2024-09-06"),
        ("the deploy of 2025-11-30", "2025-11-30", "2025-12-01"),
        ("Q4 2025", "2025-10-01", "2026-01-01"),
        ("the last week of August 2023", "2023-08-01", "2023-09-01"),
    ],
)
def test_a_querys_dates_are_read_in_the_askers_time(query, first, after):
    assert [moment.date().isoformat() for moment in max(periods(query, NOW))] == [first, after]


@pytest.mark.parametrize(
    "query", ["it may fail", "port 2020 is taken", "CVE-2024-1234", "31 February 2023", "march on"]
)
def test_what_only_looks_like_a_date_is_none(query):
    assert periods(query, NOW) == []


@given(st.lists(st.sampled_from(["999 ", "years ", "ago ", "last ", "may ", "0 ", "2099-", "13", "the ", "days "])))
def test_any_period_ends_no_sooner_than_it_starts(words):
    assert all(start <= end for start, end in periods("".join(words), NOW))


def test_strength_fades_with_neglect_and_never_grows_past_importance():
    assert strength(0.5, 51) > 0.3 > strength(0.5, 52)
    assert strength(0.5, -1e9) == 0.5
