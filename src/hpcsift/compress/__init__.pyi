from .analysis import analyze
from .codecs import CODECS
from .frame import decode, encode
from .reading import read
from .result import CompressResult
from .runtime.comm import Comm
from .runtime.request import Request
from .streams import Stream

__all__ = ["CODECS", "Comm", "CompressResult", "Request", "Stream", "analyze", "decode", "encode", "read"]
