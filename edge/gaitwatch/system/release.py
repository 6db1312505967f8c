"""This release's version. It is not in `__init__`, where each decoder would pay for the look-up."""

from importlib.metadata import version

RELEASE = version("gaitwatch")
