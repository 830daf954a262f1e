"""What the best test cell, region or subgroup is really worth."""
