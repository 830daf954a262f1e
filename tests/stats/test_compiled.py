import pytest
from numba.core.caching import CacheImpl

from uncurse.errors import InputError
from uncurse.stats.compiled import compiled


def test_having_nowhere_to_keep_compiled_code_names_the_cure(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    with pytest.raises(InputError, match="NUMBA_CACHE_DIR"):
        compiled(lambda: 1)
