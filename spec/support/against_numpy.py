"""Compares lunacl's results with NumPy's, and prints each difference. spec/support/against_numpy.lua runs it."""
import json
import sys

import numpy as np

np.seterr(all="ignore")
job = json.load(open(sys.argv[1]))
F32, F64 = np.dtype("float32"), np.dtype("float64")
WIDEST = F64 if job["float64"] else F32


def load(entry):
    if "scalar" in entry:
        return float.fromhex(entry["scalar"]) if entry["is_float"] else int(entry["scalar"])
    return np.frombuffer(bytes.fromhex(entry["bytes"]), entry["dtype"]).reshape(entry["shape"])


def common_dtype(operands, floating):
    """NumPy 2's rules, spelt out so that NumPy 1 gives the same. Integers become at least float32."""
    dtype = np.result_type(*(x.dtype for x in operands if isinstance(x, np.ndarray)))
    if floating or any(isinstance(x, float) for x in operands):
        dtype = np.promote_types(dtype, F32)
    return WIDEST if dtype == F64 else dtype


def saturated(x, dtype):
    """NumPy leaves these cases to C. lunacl's docs define them."""
    limits = np.iinfo(dtype)
    whole = [0 if v != v else int(min(max(v, -2.0**70), 2.0**70)) for v in x.ravel().tolist()]
    return np.array([min(max(v, limits.min), limits.max) for v in whole], dtype).reshape(x.shape)


def is_subnormal(x):
    return (x != 0) & (abs(x) < np.finfo(F32).tiny) if x.dtype.kind == "f" else np.zeros(x.shape, bool)


EXACT = dict(add=np.add, subtract=np.subtract, multiply=np.multiply, modulo=np.remainder, negate=np.negative,
             floor_divide=np.floor_divide, abs=np.abs, minimum=np.minimum, maximum=np.maximum, clip=np.clip)
ROUNDINGS = dict(floor=np.floor, ceil=np.ceil, round=np.rint)
# The units in the last place that OpenCL allows each function.
ULPS = dict(divide=2.5, sqrt=3, power=16, exp=3, log=3, log2=3, log10=3, sin=4, cos=4, tan=5, asin=4, acos=4, atan=5,
            sinh=4, cosh=4, tanh=5)
ARCS = dict(asin=np.arcsin, acos=np.arccos, atan=np.arctan)


def elementwise(name, operands):
    """The expected result, and the error allowed in each element."""
    dtype = common_dtype(operands, name in ULPS)
    xs = [np.asarray(x).astype(dtype) for x in operands]
    is_exact = dtype == F64 or job["exact_division"]
    if name in ROUNDINGS:
        return (ROUNDINGS[name](*xs) if dtype.kind == "f" else xs[0]), 0
    if name in EXACT:
        expected = EXACT[name](*xs)
        return expected, 4 * np.spacing(abs(expected)) if name == "floor_divide" and dtype == F32 and not is_exact else 0
    function = ARCS.get(name) or getattr(np, name)
    if name in ("divide", "sqrt") and is_exact:
        return function(*xs), 0
    expected = function(*(x.astype(F64) for x in xs)).astype(dtype)
    own_error = 4 if dtype == F64 else 0.5  # of NumPy's answer
    return expected, (ULPS[name] + own_error) * np.spacing(np.minimum(abs(expected), np.finfo(dtype).max / 2).astype(dtype))


def fold(name, x, axis):
    if name in ("min", "max"):
        return getattr(np, name)(x, axis), 0
    if name in ("argmin", "argmax"):
        return getattr(np, name)(x, axis) + 1, 0
    if x.dtype.kind != "f" and name != "mean":
        return (np.prod if name == "product" else np.sum)(x, axis, dtype=x.dtype.kind + "8"), 0
    dtype = WIDEST if axis is None or WIDEST == F32 else np.promote_types(x.dtype, F32)
    function, wide = dict(sum=np.sum, mean=np.mean, product=np.prod)[name], x.astype(np.longdouble)
    expected = np.asarray(function(wide, axis)).astype(dtype)
    roundings = dict(float32=4, float64=64)[WIDEST.name] if name != "product" else x.size // expected.size
    return expected, roundings * np.finfo(WIDEST).eps * function(abs(wide), axis) + np.spacing(abs(expected))


def answer(case, operands):
    name, x = case["name"], operands[0]
    if name == "astype":
        dtype = np.dtype(case["to"])
        return (saturated(x, dtype) if x.dtype.kind == "f" and dtype.kind != "f" else x.astype(dtype)), 0
    if name == "dot":
        dtype = common_dtype(operands, False)
        dtype = dtype if dtype.kind == "f" else np.dtype("int64")
        return fold("sum", x.astype(dtype) * operands[1].astype(dtype), None)
    if case.get("fold"):
        return fold(name, x, case["axis"] - 1 if "axis" in case else None)
    return elementwise(name, operands)


def differences(case):
    operands, actual = [load(entry) for entry in case["operands"]], load(case["result"])
    expected, allowed = answer(case, operands)
    expected = np.asarray(expected)
    if not isinstance(actual, np.ndarray):
        if isinstance(actual, float) != (expected.dtype.kind == "f"):
            return f"it is {actual!r}, not {expected.dtype}"
        actual = np.asarray(actual).astype(expected.dtype)
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"it is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    right = actual == expected
    if expected.dtype.kind == "f":
        # Which of two zeroes is the lesser depends on the processor in NumPy, and a sum's sign on its order.
        if case["name"] not in ("minimum", "maximum", "clip", "dot") and not case.get("fold"):
            right &= np.signbit(actual) == np.signbit(expected)
        is_near = (abs(actual.astype(np.longdouble) - expected) <= allowed) & (actual != expected)
        right |= is_near & np.isfinite(expected) | np.isnan(actual) & np.isnan(expected)
    per_element = [] if case.get("fold") or case["name"] == "dot" else operands
    if not job["subnormals"]:
        for x in (expected, *per_element):
            right |= is_subnormal(np.asarray(x))
    wrong = np.argwhere(~np.atleast_1d(right))
    shown = [
        "%s gives %r, not %r" % ([np.broadcast_to(x, expected.shape)[tuple(at)].item() for x in per_element] or at,
                                 np.atleast_1d(actual)[tuple(at)].item(), np.atleast_1d(expected)[tuple(at)].item())
        for at in wrong[:4]
    ]
    return f"{len(wrong)} wrong: " + "; ".join(shown) if shown else None


for each in job["cases"]:
    found = differences(each)
    if found:
        print(each["name"], *(x.get("dtype") or x["scalar"] for x in each["operands"]), each.get("to") or each.get("axis") or "", found)
print(len(job["cases"]), "compared")
