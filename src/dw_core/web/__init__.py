"""The pages, for a web framework to mount. It signs the visitor in; everything else happens here.

This is private to dw-gate's own integrations.
"""

from dw_core.web.exchange import PageRequest, PageResponse, Visitor
from dw_core.web.site import respond

__all__ = ["PageRequest", "PageResponse", "Visitor", "respond"]
