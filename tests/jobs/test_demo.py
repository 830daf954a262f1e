import numpy as np

import uncurse
from uncurse.cli import main
from uncurse.media.synthetic.business import simulate_business


def test_the_demo_shows_the_truth_and_leaves_a_table_that_gives_its_answer(tmp_path, capsys):
    assert main(["demo", "--no-grid", "--out", str(tmp_path)]) == 0
    assert "True ROI" in capsys.readouterr().out
    demo = uncurse.load(tmp_path)
    table = demo.table
    np.testing.assert_array_equal(table["truth"], simulate_business(0, "hidden_demand").roi)
    assert table["truth"].between(table["low"], table["high"]).sum() >= 4
    roles = {name: demo.options[name] for name in ("outcome", "spend", "controls", "candidates")}
    again = uncurse.mmm(tmp_path / "data.csv", **roles, grid=False)
    np.testing.assert_allclose(again.table["estimate"], table["estimate"])
    assert uncurse.allocate(tmp_path).gain["estimate"] > 0
