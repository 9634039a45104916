from .analysis import analyze
from .codecs import CODECS
from .frame import decode
from .frame import encode
from .reading import read
from .result import CompressResult
from .streams import Stream

__all__ = ["analyze", "CODECS", "decode", "encode", "read", "CompressResult", "Stream"]
