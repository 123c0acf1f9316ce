"""These tests check what a plan says of its steps, and what planning itself locks."""
