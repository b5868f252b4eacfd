"""AMP memory cells. A cell's text is an episode; this feature adds its policy, scoring and lifecycle."""
