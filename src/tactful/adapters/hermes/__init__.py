"""Hermes Agent.

Hermes pins packages to versions that Tactful cannot use, so the two never share an environment. `plugin` is
copied into Hermes and needs only the standard library. It starts `bridge` in Tactful's own environment.
"""
