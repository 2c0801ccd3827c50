import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from agreekit._util.arrays import components


@pytest.mark.parametrize("edges", [0, 1, 100, 300, 2000])
def test_components_are_numbered_as_scipy_numbers_them(edges):
    first, second = np.random.default_rng(edges).integers(500, size=(2, edges))
    graph = coo_array((np.ones(edges), (first, second)), shape=(500, 500))
    assert components(first, second, 500).tolist() == connected_components(graph, directed=False)[1].tolist()


def test_a_long_chain_in_any_order_is_one_component():
    chain = np.random.default_rng(0).permutation(100_000)
    assert not components(chain[:-1], chain[1:], len(chain)).any()
