from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_info

import sidemetric as sm
from samples import class_pairs, lengths, random_pairs, relative_error
from sidemetric_plugins import Distances, Pairs


def test_fits_that_use_threads_themselves_match_serial_ones_and_restore_blas():
    X, pairs = np.random.default_rng(0).normal(size=(40_000, 60)), random_pairs(40_000, 50_000)
    jobs = [Distances(pairs, lengths(X[:, :5], pairs)), Pairs(*class_pairs(X[:300, 0] > 0, 500))] * 2
    serial = [sm.learn(X, hints, shrinkage=0.3).matrix for hints in jobs[:2]] * 2
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda hints: sm.learn(X, hints, shrinkage=0.3).matrix, jobs))
    assert max(map(relative_error, together, serial)) < 1e-6
    assert threadpool_info() == before
