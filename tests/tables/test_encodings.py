import pytest

from uncurse.cli import main
from uncurse.errors import InputError

PLACES = {
    "cp1250": ["Łódź", "Plzeň"],
    "cp1251": ["Москва", "Київ"],
    "cp932": ["東京", "表参道"],
    "shift_jis": ["大阪", "テレビ"],
    "gbk": ["北京", "广州"],
    "mac-roman": ["Zürich", "España"],
}


def text(places):
    return "place;p\n" + "".join(f"{place};0,0{at + 1}\n" for at, place in enumerate(places))


@pytest.mark.parametrize("page", PLACES)
def test_a_named_code_page_is_read_and_unicode_still_is(saved, page):
    for actual in page, "utf-8", "utf-16":
        table = saved(text(PLACES[page]).encode(actual), encoding=page)
        assert table.labels("place").tolist() == PLACES[page]
        assert not table.caveats


@pytest.mark.parametrize("page", PLACES)
def test_an_unnamed_code_page_is_never_garbled_in_silence(saved, page):
    try:
        said = saved(text(PLACES[page]).encode(page)).caveats[0].message
    except InputError as error:
        said = str(error)
    assert "option `encoding`" in said


@pytest.mark.parametrize("place", ["España", "Århus", "Île-de-France", "Größe", "£12"])
def test_western_text_needs_no_option_however_late_it_comes(saved, place):
    content = "place;p\n" + "York;1\n" * 50_000 + f"{place};2\n"
    table = saved(content.encode("cp1252"))
    assert table.labels("place")[-1] == place
    assert place in table.caveats[0].message


def test_a_garbled_name_is_explained(saved):
    with pytest.raises(InputError, match=r"no column 'Продажи'.*`encoding`"):
        saved("Продажи;x\n1;2\n".encode("cp1251")).column("Продажи")
    with pytest.raises(InputError, match="such as cp1250"):
        saved("a\n1\n", encoding="klingon")


@pytest.mark.parametrize("code", ["utf-8", "cp1252", "utf-16"])
def test_a_colour_code_is_text_and_never_reaches_the_terminal(saved, tmp_path, capsys, code):
    labels = ["\x1b[31mrosé\x1b[0m", "blue"]
    assert saved(text(labels).encode(code)).labels("place").tolist() == labels
    assert main(["adjust", str(tmp_path / "data.csv")]) == 0
    shown = capsys.readouterr().out
    assert "rosé" in shown and "\x1b[31m" not in shown


def test_the_shell(tmp_path, capsys):
    (path := tmp_path / "p.csv").write_bytes(text(PLACES["cp1251"]).encode("cp1251"))
    assert main(["adjust", str(path), "--encoding", "windows-1251"]) == 0
    assert "Москва" in capsys.readouterr().out
