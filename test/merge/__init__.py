"""These tests check how schemas are merged, and how they are inferred from JSON."""
