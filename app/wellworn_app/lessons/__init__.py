"""Lessons: mined from sessions or written by people, served as advice, and measured."""
