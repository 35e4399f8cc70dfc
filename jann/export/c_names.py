"""Which names a C function may have."""

import re

_KEYWORDS = """
alignas alignof asm auto bool break case char const constexpr continue default do double else enum extern false float
for goto if inline int long nullptr register restrict return short signed sizeof static static_assert struct switch
thread_local true typedef typeof typeof_unqual union unsigned void volatile while
"""
_MATH_FUNCTIONS = """
acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh drem erf erfc exp exp10 exp2 expm1 fabs fdim finite
floor fma fmax fmin fmod frexp gamma hypot ilogb isinf isnan j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2
logb lrint lround modf nan nearbyint nextafter nexttoward pow remainder remquo rint round scalb scalbln scalbn
significand sin sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn
"""
_OTHERS = """
double_t float_t fpclassify isfinite isgreater isgreaterequal isless islessequal islessgreater isnormal isunordered
linux main math_errhandling signbit signgam unix INFINITY MATH_ERREXCEPT MATH_ERRNO MAXFLOAT NAN NULL
"""
_TAKEN = {*_KEYWORDS.split(), *_OTHERS.split()}
_TAKEN |= {name + suffix for name in _MATH_FUNCTIONS.split() for suffix in ("", "f", "l")}
_RESERVED = re.compile(r"_|(FP|M)_[A-Z0-9]|HUGE_VAL")


def require_identifier(name: str) -> None:
    """Refuse a name that is no C identifier, or that the language or math.h has taken."""
    if not isinstance(name, str):
        raise TypeError(f"name must be a string, got {type(name).__name__}")
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"name must be a C identifier (ASCII letters, digits and _, no digit first), got {name!r}")
    if name in _TAKEN or _RESERVED.match(name):
        raise ValueError(f"name must be a free C identifier, but C or math.h reserves {name!r}")
