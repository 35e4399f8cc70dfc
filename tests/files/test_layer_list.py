import copy
import itertools
import json
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jann
from jann.core.activations import KNOWN
from jann.core.creation import build
from jann.files import load, save

# The original library's switch on `activate`, from the functions' definitions.
ORIGINAL = {
    "htan": lambda v: [math.tanh(z) for z in v],
    "sigmoid": lambda v: [1 / (1 + math.exp(-z)) for z in v],
    "heaviside": lambda v: [float(z >= 0) for z in v],
    "softmax": lambda v: [math.exp(z) / sum(map(math.exp, v)) for z in v],
    "": lambda v: v,
}
LAYERS = [
    {"values": [0, 0], "weights": [[1, 2, 3], [4, 5, 6]]},
    {"values": [0, 0, 0], "biases": [10, 11, 12.5], "activate": "sigmoid", "weights": [[7], [8], [9]]},
    {"values": [0], "biases": [-13], "activate": ""},
]
TEXT = json.dumps(LAYERS, indent=2)
GENOME = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12.5, -13]


def run_as_the_original(layers, values):
    for before, layer in itertools.pairwise(layers):
        rows = list(zip(values, before["weights"], strict=True))
        sums = [bias + sum(value * row[j] for value, row in rows) for j, bias in enumerate(layer["biases"])]
        values = ORIGINAL[layer["activate"]](sums)
    return values


def edited(index, **changes):
    """The sample with one layer changed; ``...`` removes a key."""
    layers = copy.deepcopy(LAYERS)
    layers[index] = {key: value for key, value in (layers[index] | changes).items() if value is not ...}
    return json.dumps(layers)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("json") / "net.json"


def loaded(path, content, **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(path, **options)


def test_writes_the_keys_that_the_original_reads_and_no_others(path):
    save(jann.writer(jann.create(2, 3, 1, key=0, hidden="sigmoide", output="linear"), GENOME), path)
    assert json.loads(path.read_text()) == LAYERS


@pytest.mark.parametrize("name", KNOWN)
def test_what_is_written_runs_the_same_there_and_the_rest_is_refused(path, name):
    net = jann.writer(jann.create(2, 2, 2, key=0, hidden=name, output=name), np.arange(-4, 8) / 8)
    if name not in (*ORIGINAL, "linear"):
        with pytest.raises(ValueError, match=f"would run layer 1's {name} as linear; save it as .safetensors"):
            save(net, path)
        return
    save(net, path)
    for x in ([1, 0], [0, 2], [3, -0.5]):  # the first two put a hidden node at exactly 0
        np.testing.assert_allclose(run_as_the_original(json.loads(path.read_text()), x), jann.runner(net, x), 1e-6)


def test_other_refusals_leave_the_old_file(path):
    net = jann.create(2, 2, 1, key=0, output="htan")
    path.write_text("old")
    for bad, cause in [
        (net.constrain(bounds=(-2, 2)), "no output bounds"),
        (net.constrain(nonnegative=True), "lose the constraints"),
        (net.replace(1, activation=lambda z: z), "<lambda> as linear"),
        (net.replace(2, biases=[np.inf]), r"biases of layer 2 must be finite, but hold inf at \[0\]"),
    ]:
        with pytest.raises(ValueError, match=rf"can't save .*net\.json: .*{cause}"):
            save(bad, path)
    assert path.read_text() == "old"


def test_a_one_node_softmax_stays_1(path):
    assert jann.runner(loaded(path, edited(2, activate="softmax")), [[1, 2], [-9, 0]]).tolist() == [[1], [1]]


@given(
    layers=st.lists(st.tuples(st.integers(1, 4), st.sampled_from(sorted(ORIGINAL))), min_size=2, max_size=5),
    population=st.sampled_from([None, 1, 3]),
    dtype=st.sampled_from([np.float32, np.float16, jnp.bfloat16, np.float64]),
    numbers=st.lists(st.floats(-6e4, 6e4), min_size=1, max_size=20),
)
def test_round_trips_keep_every_bit(path, layers, population, dtype, numbers):
    sizes, names = zip(*layers, strict=True)
    net = build(sizes, 0, names[1:-1], names[-1], "zeros", np.float32, population)
    net = jax.tree.map(lambda a: np.resize(numbers, a.shape).astype(dtype), net)
    save(net, path)
    with jax.enable_x64(True):
        twin = load(path, dtype=dtype)
    assert (jax.tree.structure(twin), twin.sizes, twin.population) == (jax.tree.structure(net), sizes, population)
    assert [np.asarray(a).tobytes() for a in jax.tree.leaves(twin)] == [a.tobytes() for a in jax.tree.leaves(net)]


SAME = {
    "Notepad": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "PowerShell": TEXT.encode("utf-16"),
    "tabs and blank lines": "\n\n" + TEXT.replace("  ", "\t") + "\n\n",
    "documented key": TEXT.replace("activate", "activation"),
    "documented name": edited(1, activate="sigmoide"),
    "capitals and spaces": TEXT.replace("activate", "Activation ").replace("sigmoid", " Sigmoid"),
    "both keys": edited(1, activation="sigmoide"),
    "no activation": edited(2, activate=...),
    "null activation": edited(2, activate=None),
    "exponents": TEXT.replace("12.5", "125E-1"),
    "no values": edited(0, values=...),
    "values after a run": edited(1, values=[0.3, None, 1]),
    "unused on the first layer": edited(0, biases=[1, 1], activate="htan"),
    "unused on the last layer": edited(2, weights=[]),
    "extra keys": edited(2, previousWeights=[[0]], note="café", score=math.nan),
}


@pytest.mark.parametrize("form", SAME)
def test_files_as_people_save_and_type_them(path, form):
    net = loaded(path, SAME[form])
    assert (net.sizes, net.dtype, jann.reader(net).tolist()) == ((2, 3, 1), np.float32, GENOME)
    assert [layer.activation for layer in net] == ["linear", "sigmoid", "linear"]


BAD = {
    "it is empty": " \n",
    "truncated at line": TEXT[:-1],
    "not JSON at line 2, column 1, near '// mine": "[\n// mine\n" + TEXT[1:],
    "no comments or trailing commas": TEXT[:-1] + ",]",
    "straight double quotes": TEXT.replace('"', "'"),
    "save it as UTF-8": TEXT.replace("values", "valués").encode("cp1252"),
    "nested too deeply": "[" * 200_000,
    "list of two or more layers": json.dumps({"layers": LAYERS}),
    "two or more layers": json.dumps(LAYERS[:1]),
    "biases of layer 1 must be a list of numbers, got nothing": edited(1, biases=...),
    "row 0 of the weights of layer 1 must be a list": edited(1, weights=[7, 8, 9]),
    "row 1 of the weights of layer 0 has 2 numbers, but row 0 has 3": edited(0, weights=[[1, 2, 3], [4, 5]]),
    r"weights of layer 1 have shape \(1, 3\).*here \(3, 1\)": edited(1, weights=[[7, 8, 9]]),
    "layer 0 has 3 values, but weights or biases for 2": edited(0, values=[0, 0, 0]),
    'item 0 is "1,5", which is text': edited(2, biases=["1,5"]),
    "item 1 is null": edited(1, biases=[1, None, 2]),
    "item 0 is true": edited(2, biases=[True]),
    "must be finite, but hold nan": edited(2, biases=[math.nan]),
    "must be finite, but hold inf": edited(2, biases=[10**400]),
    "too large for float32": edited(2, biases=[1e39]),
    "'sigmiod', which the original library doesn't know": edited(1, activate="sigmiod"),
    r"runs as linear.*net\.replace\(1, activation='relu'\)": edited(1, activate="relu"),
    "activate 'sigmoid' but activation 'htan'": edited(1, activation="htan"),
    "the key 'activaton'": edited(1, activate=..., activaton="htan"),
    "'biases' twice": TEXT.replace('"activate": ""', '"biases": [1]'),
    "in member 1, the biases": f"[{TEXT}, {edited(1, biases=...)}]",
    "members must be alike": f"[{TEXT}, {edited(1, activate='htan')}]",
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_files_name_the_cause(path, cause):
    with pytest.raises(ValueError, match=rf"can't load .*net\.json: .*{cause}"):
        loaded(path, BAD[cause])


def test_every_truncation_is_refused(path):
    text = json.dumps(LAYERS)
    for length in range(1, len(text)):
        with pytest.raises(ValueError, match="truncated"):
            loaded(path, text[:length])


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 3) | st.sampled_from([0.5, math.nan, "", "htan", "x", {}]),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=200)
@given(st.integers(0, 2), st.sampled_from(["values", "weights", "biases", "activate"]), ANY_JSON)
def test_any_edit_runs_as_in_the_original_or_is_refused_with_the_name(path, index, key, value):
    text = edited(index, **{key: value})
    try:
        net = loaded(path, text)
    except ValueError as error:
        assert str(error).startswith(f"can't load {path}: ")
    else:
        layers = [layer | {"activate": layer.get("activate") or ""} for layer in json.loads(text)]
        np.testing.assert_allclose(jann.runner(net, [1, -3]), run_as_the_original(layers, [1, -3]), atol=1e-5)
