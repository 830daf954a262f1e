import pytest

from uncurse.tables import read_table


@pytest.fixture
def saved(tmp_path):
    """Read text or bytes as the file `data.csv`."""

    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


@pytest.fixture
def column(saved):
    """Read cells as the column `x` of a file whose separator says nothing about decimals."""

    def read(cells, **options):
        return saved(
            "id;x\n" + "".join(f"r{at};{cell}\n" for at, cell in enumerate(cells)), **options
        )

    return read
