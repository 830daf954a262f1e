"""Jobs of every kind that exist only to test what all jobs share."""

from pathlib import Path

from toy.options import Options, Plain
from uncurse.mechanism import job as declare

PAGES = str(Path(__file__).with_name("pages"))
FILES = declare.Input("files", "Any files.", "several")


class kit(declare.Group):
    """Which kinds of input are there?"""

    nothing = declare.job_without_input("kit nothing", Plain, "No input?")
    several = declare.job("kit several", Plain, "Many inputs?", FILES)
    again = declare.job("kit again", Plain, "A saved result?", declare.RESULT)


toy = declare.job("toy", Options, "Which toy is 100% best?")


def register(set_attribute=setattr):
    from uncurse.jobs import registry
    from uncurse.report import pages

    set_attribute(registry, "toy", toy)
    set_attribute(registry, "kit", kit)
    set_attribute(pages, "__path__", [*pages.__path__, PAGES])
