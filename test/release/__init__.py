"""These tests check that deploying a blueprint leads to the requested schema."""
