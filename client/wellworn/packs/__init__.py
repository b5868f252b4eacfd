"""AMP packs: lessons and facts as a signed folder that moves between people and tools."""
