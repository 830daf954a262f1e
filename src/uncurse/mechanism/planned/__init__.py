"""A run under a plan: what the plan may say, and how the run stands to its lock."""
