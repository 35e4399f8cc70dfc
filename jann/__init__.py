"""Small neural networks on JAX that are both differentiable and evolvable."""

from jann.core.creation import create, perceptron
from jann.core.forward import runner, trace
from jann.core.genome import member, reader, stack, writer
from jann.core.network import Layer, Network
from jann.core.variation import crossover, mutate
