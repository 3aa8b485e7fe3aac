# SPDX-License-Identifier: MIT
"""Writes the code that forwards an API, from its headers and its annotation file."""
