import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import jann
from jann.core import genome
from tests.reference import flat, network

NET, POP = network(4, 5, 3), network(4, 5, 3, population=6)


def test_the_stored_order():
    net = jann.writer(jann.create(2, 3, 2, 1), range(20))
    assert net.dtype == np.float32
    assert net[0].weights.tolist() == [[0, 1, 2], [3, 4, 5]]
    assert net[1].weights.tolist() == [[6, 7], [8, 9], [10, 11]]
    assert net[1].biases.tolist() == [12, 13, 14]
    assert net[2].weights.tolist() == [[15], [16]]
    assert net[2].biases.tolist() == [17, 18]
    assert net[3].biases.tolist() == [19]
    assert jann.reader(net).tolist() == list(range(20))


@given(arrays(np.float32, (6, 43), elements=st.floats(width=32)), st.integers(-6, 5))
def test_round_trips_keep_every_bit(genomes, index):
    pop = jann.writer(NET, genomes)
    assert pop.population == 6
    assert np.asarray(jann.reader(pop)).tobytes() == genomes.tobytes()
    assert np.asarray(jann.reader(jann.member(pop, index))).tobytes() == genomes[index].tobytes()
    np.testing.assert_array_equal(genome.flat(pop), genomes)
    np.testing.assert_array_equal(genome.flat(jann.member(pop, index)), genomes[index])


def test_writer_keeps_static_facts_and_leaves_its_argument_alone():
    pop = network(4, 5, 3, population=2, hidden="relu", bounds=(0, 2)).constrain(nonnegative=True)
    before, net = flat(pop), jann.writer(pop, np.ones(43))
    assert (net.population, net.bounds, net.nonnegative, net[1].activation) == (None, pop.bounds, True, "relu")
    np.testing.assert_array_equal(flat(pop), before)


@pytest.mark.parametrize("shape", [(42,), (44,), (2, 42), (0, 43), (1, 1, 43), ()])
def test_wrong_lengths(shape):
    with pytest.raises(ValueError, match=r"genome must have shape \(43,\).*4-5-3") as caught:
        jann.writer(NET, np.zeros(shape))
    assert str(shape) in str(caught.value)


@pytest.mark.parametrize("index", [slice(1, 3), [5, 0], np.arange(6) % 3 == 0])
def test_member_picks_several(index):
    np.testing.assert_array_equal(jann.reader(jann.member(POP, index)), np.asarray(jann.reader(POP))[index])


def test_stack_joins_networks_and_populations_also_when_traced():
    def join(net, pop, index):
        return jann.reader(jann.stack([net, pop, jann.member(pop, index)]))

    genomes = np.asarray(jann.reader(POP))
    for function in (join, jax.jit(join)):
        np.testing.assert_array_equal(function(NET, POP, 2), np.vstack([jann.reader(NET), genomes, genomes[2]]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: jann.member(POP, 6), IndexError, "population of 6"),
        (lambda: jann.member(POP, slice(0, 0)), IndexError, "one member or a list"),
        (lambda: jann.member(NET, 0), ValueError, "single network"),
        (lambda: jann.stack([]), ValueError, "at least one"),
        (lambda: jann.stack(NET), TypeError, "list of networks"),
        (lambda: jann.stack([NET, jann.create(4, 6, 3)]), ValueError, "alike.*4-6-3"),
        (lambda: jann.stack([NET, jann.create(4, 5, 3, hidden="relu")]), ValueError, "alike.*relu"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
