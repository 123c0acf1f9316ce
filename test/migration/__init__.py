"""What the migration tests share: random tables, and judges that ask only the server."""
