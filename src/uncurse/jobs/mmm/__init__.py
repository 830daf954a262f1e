"""The media mix model: an honest ROI per channel, and how it moves over specifications."""
