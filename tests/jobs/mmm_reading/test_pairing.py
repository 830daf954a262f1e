import pytest

from uncurse.jobs.mmm.reading.pairing import paired
from uncurse.tables import read_table


@pytest.mark.parametrize(("paid", "seen"), [("TikTok", "tiktok"), ("tiktok", "TikTok")])
def test_a_name_pairs_however_it_is_capitalised(paid, seen):
    spend, driver = [f"{paid}_spend", "tv_spend"], f"{seen}_impressions"
    table = read_table({name: [1] for name in [*spend, driver]})
    assert paired(table, spend, [driver]) == {spend[0]: driver}
