"""From the files that a team has to the study that is fitted."""

from uncurse.jobs.mmm.reading.reader import read_data, read_study

__all__ = ["read_data", "read_study"]
