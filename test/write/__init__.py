"""These tests check writes, and how they evolve their target."""
