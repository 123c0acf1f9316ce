"""These tests check that the steps of a migration lead to the requested table."""
