"""Write, lock, amend and verify plans, and record the runs under them."""
