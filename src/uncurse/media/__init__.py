"""The media mix model, on arrays: curves, baseline, priors and sampler."""
