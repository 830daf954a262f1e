"""Regional tests: what treated regions would have done, and which regions to treat."""
