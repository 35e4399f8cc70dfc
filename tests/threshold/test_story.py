"""What threshold networks can compute, by trying every weight on a lattice, and what each method finds."""

import itertools

import numpy as np
import pytest

import jann
from jann import threshold

SIXTEEN = {f"{number:04b}" for number in range(16)}
XOR, XNOR = "0110", "1001"


def computed(pop):
    """The two-input functions that a population's members compute."""
    x, _ = threshold.truth_table(XOR, threshold.signals_of(pop))
    fired = np.unique(np.asarray(jann.runner(pop, x)).reshape(-1, 4) > 0, axis=0)
    return {"".join(map(str, row)) for row in fired.astype(int)}


def lattice(*sizes, values=(-3, -1, 0, 0.75, 1, 3), **options):
    """A population with every combination of the values as its weights."""
    net = threshold.create(*sizes, **options)
    weights = np.asarray(jann.reader(net))
    places = np.arange(sum(a * b for a, b in itertools.pairwise(sizes)))  # up to one hidden layer, biases come last
    genomes = np.tile(weights, (len(values) ** len(places), 1))
    genomes[:, places] = list(itertools.product(values, repeat=len(places)))
    return jann.writer(net, genomes)


def improved(method, net, x, y, key=0):
    return method(net, jann.Supervised(x, y), target=0, key=key, progress=False).network


@pytest.mark.parametrize("signals", ["bipolar", "binary"])
def test_no_hidden_layer_no_xor(signals):
    found = computed(lattice(2, 1, signals=signals))
    assert "0001" in found and not found & {XOR, XNOR}


@pytest.mark.parametrize("signals", ["bipolar", "binary"])
def test_nonnegative_weights_give_only_monotone_functions_so_no_xor(signals):
    monotone = {f for f in SIXTEEN if f[0] <= min(f[1:3]) and max(f[1:3]) <= f[3]}
    deep = threshold.create(2, 4, 4, 1, signals=signals, nonnegative=True, population=5000, key=0)
    found = computed(lattice(2, 2, 1, values=(0, 0.75, 1, 3), signals=signals)) | computed(deep)
    assert {"0001", "0011", "0101"} <= found <= monotone and XOR not in monotone


def test_signed_binary_networks_reach_the_eight_functions_that_are_off_at_zero():
    assert computed(lattice(2, 2, 1, signals="binary")) == {f for f in SIXTEEN if f[0] == "0"}


def test_bipolar_networks_reach_all_sixteen():
    assert computed(lattice(2, 2, 1)) == SIXTEEN


@pytest.mark.parametrize("method", [jann.train, jann.evolve])
def test_default_settings_find_each_function_with_eight_hidden_nodes(method):
    for key, function in enumerate(sorted(SIXTEEN)):
        net = improved(method, threshold.create(2, 8, 1, key=key), *threshold.truth_table(function), key)
        assert computed(net) == {function}
        assert net[1].biases.tolist() == [-1] * 8 and net[2].biases.tolist() == [-4]


@pytest.mark.parametrize("method", [jann.train, jann.evolve])
def test_no_method_escapes_the_constraints(method):
    net = improved(method, threshold.create(2, 8, 1, nonnegative=True, key=0), *threshold.truth_table(XOR))
    assert computed(net) != {XOR} and min(net[0].weights.min(), net[1].weights.min()) >= 0


def test_freed_thresholds_let_a_binary_network_fire_at_zero():
    net = threshold.create(2, 8, 1, signals="binary", fixed_biases=False, key=0)
    assert computed(improved(jann.train, net, *threshold.truth_table(XNOR, "binary"))) == {XNOR}


def test_noisy_letters_are_learnt_and_new_noise_is_recognised():
    x, y = threshold.letters("AEHLT", copies=100, flips=2, key=0)
    fresh, wanted = threshold.letters("AEHLT", copies=100, flips=2, key=1)
    net = threshold.create((5, 5), 16, 5, key=0)
    by_gradient, by_rule = improved(jann.train, net, x, y), threshold.learn_all(net, x, y, key=0).network
    gradient, rule, start = (np.mean((jann.runner(n, fresh) == wanted).all(1)) for n in (by_gradient, by_rule, net))
    assert gradient > 0.9 and gradient > rule > start + 0.3
