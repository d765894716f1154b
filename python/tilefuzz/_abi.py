"""tilefuzz/abi.h, for ctypes."""

from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_double, c_int, c_int64, c_uint32, c_uint64, c_void_p

VERSION = 1
REFUSED, FAILED, MISTAKE, UNRUNNABLE, UNCHECKED = 1, 2, 3, 4, 5


class RawTensor(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("host", c_void_p),
        ("bytes", c_uint64),
        ("type", c_char_p),
        ("bits", c_int64),
        ("shape", c_int64 * 3),
        ("strides", c_int64 * 3),
        ("block", c_int64 * 2),
    )


class Launch(Structure):
    _fields_ = (
        ("kernel", c_char_p),
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("shared_bytes", c_uint32),
        ("arguments", c_char_p),
        ("argument_bytes", c_uint64),
    )


class LaunchOptions(Structure):
    _fields_ = (("cluster", c_uint32 * 3), ("overlaps_previous", c_uint32))


class Api(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("stop", CFUNCTYPE(None, c_void_p, c_int, c_char_p)),
        ("declare", CFUNCTYPE(c_int, c_void_p, c_char_p, c_char_p, c_char_p)),
        ("number", CFUNCTYPE(c_int, c_void_p, c_char_p, POINTER(c_double))),
        ("text", CFUNCTYPE(c_char_p, c_void_p, c_char_p)),
        ("code", CFUNCTYPE(c_int, c_void_p, c_char_p, c_char_p, c_char_p, c_uint64)),
        ("tensor", CFUNCTYPE(c_int, c_void_p, c_char_p, POINTER(RawTensor))),
        ("upload", CFUNCTYPE(c_void_p, c_void_p, c_char_p, c_char_p, c_uint64)),
        ("workspace", CFUNCTYPE(c_void_p, c_void_p, c_uint64)),
        ("launch", CFUNCTYPE(c_int, c_void_p, POINTER(Launch))),
        ("stream", CFUNCTYPE(c_void_p, c_void_p)),
        ("symbol", CFUNCTYPE(c_void_p, c_void_p, c_char_p)),
        ("note", CFUNCTYPE(c_char_p, c_void_p, c_char_p)),
        ("preparing", CFUNCTYPE(None, c_void_p, c_int)),
        ("upload_writable", CFUNCTYPE(c_void_p, c_void_p, c_char_p, c_char_p, c_uint64)),
        ("launch_with", CFUNCTYPE(c_int, c_void_p, POINTER(Launch), POINTER(LaunchOptions))),
    )


Function = CFUNCTYPE(None, POINTER(Api), c_void_p)


class Target(Structure):
    _fields_ = (("abi_version", c_uint64), ("declare", Function), ("build", Function), ("run", Function))
