"""The greedy search against trying every set, and the rules that it must keep."""

from itertools import combinations

import numpy as np
from geo_panels import World, sales
from hypothesis import given, settings
from hypothesis import strategies as st

from uncurse.stats.geo.search import Resemblance, best_sets, matched_groups


def market(seed, regions):
    rng = np.random.default_rng(seed)
    alike = Resemblance(sales(World(regions=regions, periods=50, season=0.05), rng), 4)
    return alike, alike.size / alike.size.sum(), rng


def test_the_search_finds_the_best_of_all_sets():
    alike, share, rng = market(0, 10)

    def score(chosen):
        chosen = list(chosen)
        given_the_rest = np.linalg.inv(alike.precision[np.ix_(chosen, chosen)])
        return alike.size[chosen] @ given_the_rest @ alike.size[chosen] / share[chosen].sum() ** 2

    sets, _ = best_sets(alike, share, 1.0, np.zeros(10, bool), np.ones(10, bool), 3, rng)
    assert tuple(sets[0]) == min(combinations(range(10), 3), key=score)
    assert list(map(score, sets)) == sorted(map(score, sets))


@given(st.integers(0, 99), st.integers(4, 15), st.floats(0.02, 0.6), st.sampled_from([None, 1, 2]))
@settings(max_examples=25, deadline=None, derandomize=True)
def test_every_set_keeps_the_rules(seed, regions, most, count):
    alike, share, rng = market(seed, regions)
    forced, allowed = np.arange(regions) < seed % 2, np.arange(regions) != 1
    for chosen in best_sets(alike, share, most, forced, allowed, count, rng)[0]:
        assert 1 not in chosen and (0 in chosen or not forced.any())
        assert len(chosen) == count or (count is None and len(chosen) >= 1)
        assert share[chosen].sum() <= most + 1e-12 or len(chosen) == (count or 1)


def test_matched_groups_part_the_regions_by_size():
    alike, _, _ = market(1, 31)
    groups = matched_groups(alike, np.arange(1, 31), 7)
    assert sorted(np.concatenate(groups)) == list(range(1, 31))
    assert {len(group) for group in groups} == {4, 5}
    logs = np.log(alike.size)
    assert np.mean([logs[group].var() for group in groups]) < 0.4 * logs.var()
