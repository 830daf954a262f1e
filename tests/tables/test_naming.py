import pytest
from hypothesis import given
from hypothesis import strategies as st

from uncurse.tables.naming import called, is_id, mentions, squashed, words


@given(st.lists(st.text("abcxyz", min_size=3, max_size=6), min_size=1, max_size=4))
def test_every_way_of_joining_gives_the_same_words(parts):
    names = [joint.join(parts) for joint in ("_", " ", ".", " - ", "/")]
    names += ["".join(map(str.title, parts)), "_".join(parts).upper()]
    assert [words(name) for name in names] == [parts] * len(names)


def test_acronyms():
    assert words("TVSpend (GRPs)") == ["tv", "spend", "grps"]
    assert squashed("solID") == squashed("sol_id")


@pytest.mark.parametrize("name", ["id", "userId", "USER_ID", "doc.idx", "rowid", "Unnamed: 0"])
def test_ids(name):
    assert is_id(name)


@pytest.mark.parametrize("name", ["paid", "PAID", "valid", "price_index", "id_rate", "lipid"])
def test_other_names(name):
    assert not is_id(name)


def test_patterns_match_whole_words():
    assert mentions("loss|rmse", "valLoss")
    assert not mentions("loss|rmse", "glossary")
    assert called("(ad )?cost", ["Ad_Cost", "cost per click", "COST"]) == ["Ad_Cost", "COST"]
