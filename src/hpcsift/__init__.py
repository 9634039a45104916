"""Turn the noisy measurements of a parallel program into a decision, with the evidence beside it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
