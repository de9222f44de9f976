"""Tables and figures."""

from jtc import lazy

__getattr__ = lazy.attributes(__name__, {})
