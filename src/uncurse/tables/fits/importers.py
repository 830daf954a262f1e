"""Which tool wrote a fit. A new tool needs a test, a reader and a line here."""

from uncurse.tables.fits.arviz import read_arviz
from uncurse.tables.fits.fit import OutsideFit, Wanted
from uncurse.tables.fits.labelled import Saved
from uncurse.tables.fits.meridian import is_meridian, read_meridian
from uncurse.tables.fits.pymc_marketing import is_pymc_marketing, read_pymc_marketing

_IMPORTERS = (
    (is_pymc_marketing, read_pymc_marketing),
    (is_meridian, read_meridian),
)


def read_fit(saved: Saved, wanted: Wanted) -> OutsideFit:
    read = next((read for recognises, read in _IMPORTERS if recognises(saved)), read_arviz)
    return read(saved, wanted)
