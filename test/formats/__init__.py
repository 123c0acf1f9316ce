"""These tests check the import and export of other systems' schema formats."""
