"""Brings in what a person already has: files, commit messages and their agents' earlier sessions."""
