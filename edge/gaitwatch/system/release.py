"""Apart from the package's own start, since looking it up costs memory that each camera's decoder would pay."""

from importlib.metadata import version

RELEASE = version("gaitwatch")
