"""One module for each demo of `longgrain demo`."""
