"""These tests check the forms of a document."""
