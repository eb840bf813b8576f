"""The HTTP API, a thin layer over the library, and the web page that calls it."""
