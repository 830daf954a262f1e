"""`uncurse project`: the smallest model that predicts as well as the one with everything."""
