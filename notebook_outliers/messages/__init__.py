"""Sentences for people: counts, lists, numbers, and errors and notes with their remedies."""
