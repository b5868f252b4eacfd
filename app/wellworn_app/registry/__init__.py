"""The org's registry of signed packs, and importing a pack into memory."""
