"""Learn a distance from side information.

The names are listed in ``__init__.pyi``. They are imported on first use, because every pytest run and every
``sidemetric --help`` imports this module.
"""

import lazy_loader as _lazy_loader

__version__ = "1.0.0"

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
