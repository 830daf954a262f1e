"""Show every recorded try."""
