import json
import pickle

import jax.numpy as jnp
import numpy as np
import pytest
import safetensors
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from jann.files import container

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8"]
DTYPES += [jnp.bfloat16, jnp.float8_e4m3fn, jnp.float8_e5m2]
SAMPLE = container.encode("checkpoint", {"a": np.arange(3, dtype="f4"), "b": np.int32(7)}, {"step": 5})


def described(arrays):
    return {name: (array.dtype, array.shape, array.tobytes()) for name, array in arrays.items()}


@given(st.lists(st.integers(0, 3), max_size=3), st.integers(0, 2**32))
def test_any_bits_of_any_type_and_layout_round_trip(shape, seed):
    rng, arrays = np.random.default_rng(seed), {}
    for dtype in map(np.dtype, DTYPES):
        raw = rng.integers(0, 2 if dtype.kind == "b" else 256, (*shape, 2 * dtype.itemsize), np.uint8).view(dtype)
        arrays |= {f"{dtype}": raw, f"{dtype} strided": raw[..., 0], f"{dtype} turned": raw.T[::-1]}
    header = {"text": 'é\n"', "big": 2**70, "best": float("inf"), "list": [None, 0.1]}
    loaded, loaded_header = container.decode(container.encode("checkpoint", arrays, header), "checkpoint", "x")
    assert described(loaded) == described(arrays)
    assert loaded_header == header


def test_files_are_plain_safetensors(tmp_path):
    path = tmp_path / "run.ckpt"
    container.write(path, "checkpoint", {"big": np.array([1, 2], ">i4"), "jax": jnp.ones(2)}, {"step": 5})
    with safetensors.safe_open(path, "np") as file:
        assert file.get_tensor("big").tolist() == [1, 2]
        assert file.metadata().items() >= {"kind": "checkpoint", "version": "1", "header": '{"step": 5}'}.items()
    assert container.read(path, "checkpoint")[0]["jax"].tolist() == [1, 1]
    with pytest.raises(ValueError, match=r"run\.ckpt: it holds a checkpoint, not a network"):
        container.read(path, "network")


def test_the_same_contents_give_the_same_bytes():
    assert len({container.encode("network", {"é": np.ones(2), "a": np.int8(1)}, {"n": 1}) for _ in range(9)}) == 1


def test_no_arrays_and_unstorable_ones():
    assert container.decode(container.encode("network", {}, {}), "network", "x") == ({}, {})
    with pytest.raises(TypeError, match="names holds <U1"):
        container.encode("network", {"names": np.array(["a"])}, {})


def test_every_truncation_is_refused():
    for length in range(len(SAMPLE)):
        with pytest.raises(ValueError, match=r"can't load cut: it is (truncated|empty)"):
            container.decode(SAMPLE[:length], "checkpoint", "cut")


def test_no_flipped_bit_changes_what_is_read():
    arrays, header = container.decode(SAMPLE, "checkpoint", "x")
    for bit in range(8 * len(SAMPLE)):
        data = bytearray(SAMPLE)
        data[bit // 8] ^= 1 << bit % 8
        try:
            found, found_header = container.decode(bytes(data), "checkpoint", "flipped")
        except ValueError as error:
            assert str(error).startswith("can't load flipped: ")
        else:
            assert (described(found), found_header) == (described(arrays), header)


def claiming(shape, end):
    text = json.dumps({"a": {"dtype": "F32", "shape": shape, "data_offsets": [0, end]}}).encode()
    return len(text).to_bytes(8, "little") + text + bytes(4)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pickle.dumps(list(range(9))), "not a safetensors file"),
        (safetensors.numpy.save({"a": np.ones(1)}), "jann did not write it"),
        (SAMPLE.replace(b'"version":"1"', b'"version":"2"'), "newer format version 2.*upgrade"),
        (SAMPLE[:-1] + b"\1", "checksum"),
        (SAMPLE + b"\0", "damaged"),
        (claiming([2**40], 2**42), "truncated"),
        (claiming([2**40, 2**40], 4), "damaged"),
        (b"\xff" * 8 + b"{}", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_name_the_cause(data, cause):
    with pytest.raises(ValueError, match=f"can't load bad: .*{cause}"):
        container.decode(data, "checkpoint", "bad")
