"""Arrays in, arrays out: the statistics that the jobs share."""
