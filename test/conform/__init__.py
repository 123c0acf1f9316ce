"""These tests check conformed reads: their rows, their query plans and their views."""
