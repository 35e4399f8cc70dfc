"""Running a network outside Python: as an ONNX model, or as a C header."""

from jann.export.c_header import c
from jann.export.onnx_model import onnx

__all__ = ["c", "onnx"]
