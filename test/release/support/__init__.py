"""These modules make schemas to deploy, and judge the result by asking only the server."""
