"""These tests check what counts as a difference between a table and a document."""
