"""Every defensible analysis of one question, side by side."""
