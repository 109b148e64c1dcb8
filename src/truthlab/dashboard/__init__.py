"""A truthful and a lying market side by side, in the browser. Only `page` needs the extra."""

from truthlab.dashboard.server import serve

__all__ = ["serve"]
