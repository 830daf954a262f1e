"""A collapsed Gibbs sampler: given its curves, the model is a linear regression."""
