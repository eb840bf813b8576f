"""The routes under /v1, each with its request and response models.

The docstrings of routes and models are published in /openapi.json. A route's `name` is its operation id.
"""
