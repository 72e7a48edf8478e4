"""The clinic's pages. Every route names its roles, and the server checks them on each request."""
