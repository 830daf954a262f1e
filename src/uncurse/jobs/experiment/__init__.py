"""Design a regional test, read it, and feed it back to the media mix model."""
