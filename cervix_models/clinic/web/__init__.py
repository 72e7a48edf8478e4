"""The clinic's pages. Every route belongs to one role, and the server checks it on each request."""
