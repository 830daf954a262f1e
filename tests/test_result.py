import copy

import numpy as np
import pandas as pd
import pytest

import uncurse
from uncurse import Result
from uncurse.findings import Findings


@pytest.fixture
def result(toys, toy_table):
    return uncurse.toy(toy_table)


def test_frames_and_facts_are_attributes(result):
    assert (result.winner, result.limit, result.kept) == ("search", np.inf, ["a", "b"])
    assert list(result.specs.index) == ["tv"]
    assert {"table", "specs", "winner", "save"} <= set(dir(result))
    with pytest.raises(AttributeError, match="Did you mean 'winner'"):
        _ = result.winer


def test_nothing_changes_a_result(result):
    before = result.to_dict()
    for frame in (result.table, result.specs, result.findings.frames["table"]):
        frame.iloc[0, 0] = 99.0
    result.kept.append("c")
    result.options["columns"].append("c")
    with pytest.raises(AttributeError):
        result.winner = "tv"
    with pytest.raises(ValueError, match="read-only"):
        result.arrays["draws"][0] = 0
    assert result.to_dict() == before == copy.deepcopy(result).to_dict()


@pytest.mark.parametrize("fact", ["table", "save", "options"])
def test_a_fact_cannot_hide_another_attribute(fact):
    with pytest.raises(ValueError, match="names of their own"):
        Result(Findings("job", {"table": pd.DataFrame()}, {fact: 1}))
