"""The org's registry of signed packs."""
