import shlex
from fnmatch import fnmatchcase

import pandas as pd
import pytest
from businesses import CHANNELS, caveats, fit, national, regional
from hypothesis import given, settings
from hypothesis import strategies as st
from readings import export, sales

import uncurse
from uncurse.cli import main
from uncurse.jobs.mmm.guesses import globbed
from uncurse.tables import read_table

NAMES = st.builds("_".join, st.lists(st.sampled_from(["a", "b", "tv"]), min_size=1, max_size=3))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.dictionaries(NAMES, st.booleans(), min_size=1, max_size=12))
def test_patterns_mean_the_same_columns(wanted):
    names = [name for name, chosen in wanted.items() if chosen]
    patterns = globbed(read_table(pd.DataFrame(dict.fromkeys(wanted, (1, 2)))), names)
    assert {name for name in wanted for p in patterns if fnmatchcase(name, p)} == set(names)


def test_the_guessed_command_runs_as_printed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "my data" / "sales.csv"
    path.parent.mkdir()
    names = {name: f"{name}_spend" for name in CHANNELS} | {"people": "population"}
    regional(regions=2, periods=30).rename(columns=names).to_csv(path, index=False)
    with pytest.raises(uncurse.InputError) as refusal:
        uncurse.mmm(path)
    words = shlex.split(str(refusal.value).splitlines()[-1])
    assert main([*words[1:], "--no-grid", "--ess", "50"]) == 0
    options = uncurse.load("report").findings.options
    assert (options["geo"], options["population"]) == ("region", "population")
    assert (list(options["spend"]), list(options["controls"])) == (["*_spend"], ["price"])


def test_an_implausible_fit_names_the_columns_left_out():
    table = national()
    table["sales"] += 40 * table[CHANNELS].sum(axis=1)
    message = caveats(fit(table.assign(tv_clicks=1.0)), "implausible")[0].message
    assert message.endswith("does not use rival, promotion.")


def guess(table, **options):
    with pytest.raises(uncurse.InputError) as refusal:
        uncurse.mmm(table, **options)
    return str(refusal.value).splitlines()[-1]


@pytest.mark.parametrize("name", ["channel", "line"])
def test_channels_are_never_taken_for_regions(name):
    long = national().melt(["week", "sales"], CHANNELS, name, "cost")
    assert guess(long).endswith(f"--outcome sales --spend cost --channel {name} --out report")
    both = regional().rename(columns={"region": "area"})
    both = both.melt(["week", "sales", "area"], CHANNELS, name, "cost")
    assert f"--channel {name}" in guess(both)
    assert "--geo area" in guess(both)


def test_exports_and_sales_files_are_told_apart():
    rows = export().drop(columns="Channel").assign(Clicks=1, Conversions=2)
    assert "mmm SALES_FILE --media FILE --outcome OUTCOME_COLUMN --spend Cost --campaign" in guess(
        rows
    )
    shop = sales()[["week", "sales"]]
    assert "--media EXPORT_FILE,EXPORT_FILE" in guess(shop)
    assert guess(shop, media=[rows]).endswith("--outcome sales --campaign Campaign --out report")
    assert "--spend 'Advertising Expenses'" in guess(shop.assign(**{"Advertising Expenses": 1}))
