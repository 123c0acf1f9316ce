"""These modules make tables to migrate, and judge the result by asking only the server."""
