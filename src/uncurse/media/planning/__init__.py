"""What a fitted model says of periods to come, and of why two past ones differ."""
