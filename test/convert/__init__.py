"""These tests check how a single value is converted, also by users' casts and domains."""
