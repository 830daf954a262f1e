"""`uncurse compare`: what a search that was run in another tool can claim."""
