"""These tests check the registry of contracts, and their checks and builds."""
