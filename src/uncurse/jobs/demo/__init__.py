"""The main job on a simulated business, beside its true ROIs."""
