"""Open-vocabulary screening of cytology slides. The names in `__all__` are the whole public API."""

import lazy_loader

__version__ = "0.2.0"
# __init__.pyi lists the names. Each is imported on first use, so `--help` and `requery` start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
