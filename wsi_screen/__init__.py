"""Open-vocabulary screening of cytology slides. The names in `__all__` are the whole public API."""

import sys
from types import ModuleType

import lazy_loader

__version__ = "0.2.0"
# __init__.pyi lists the names. Each is imported on first use, so `--help` and `requery` start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # Importing the folder study/ would put it in the place of the function `study`.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
