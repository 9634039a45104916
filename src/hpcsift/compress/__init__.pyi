from .analysis import analyze
from .codecs import CODECS
from .frame import decode, encode
from .reading import read
from .result import CompressResult
from .streams import Stream

__all__ = ["CODECS", "CompressResult", "Stream", "analyze", "decode", "encode", "read"]
