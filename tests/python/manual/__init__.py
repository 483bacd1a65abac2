"""Follows the manual as a reader would, and runs its code as it stands.

Each page with code has a module here, `hub_protocol` for docs/hub-protocol.md. Its `follow(page)`
starts in an empty folder, makes the files and names that the code takes as given, runs the code
through `page`, and asserts what the page says of the outcome. test_manual.py then fails on any
block or command that was passed over.

A synopsis, such as `longgrain ot SOURCE TARGET`, belongs in a `text` block, which is not code.
tests/cpp/manual_test.cpp runs the `cpp` blocks.
"""
