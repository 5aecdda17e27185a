"""Splink on DuckDB, run by matching.py in Splink's own environment. Usage: splink_match.py RECORDS.parquet OUT.npz

It follows Splink's tutorial for people: the library's comparisons with term frequencies, several strict blocking rules,
u from 10 million random pairs, and two rounds of EM. The first four columns are a given name, a surname, a date of
birth and a street. A column `source` makes it a linkage.
"""

import itertools
import logging
import sys
import time

import numpy as np
import pandas as pd
import splink.comparison_library as cl
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

table = pd.read_parquet(sys.argv[1])
started = time.perf_counter()
first, last, born, street, *others = columns = [name for name in table if name != "source"]
settings = SettingsCreator(
    link_type="link_only" if "source" in table else "dedupe_only",
    comparisons=[
        cl.NameComparison(first),
        cl.NameComparison(last),
        cl.DateOfBirthComparison(born, input_is_string=True),
        *(cl.LevenshteinAtThresholds(name).configure(term_frequency_adjustments=True) for name in columns[3:]),
    ],
    blocking_rules_to_generate_predictions=[block_on(*pair) for pair in itertools.combinations(columns[:6], 2)],
)
table["unique_id"], database = range(len(table)), DuckDBAPI()
parts = [own for _, own in table.groupby("source")] if "source" in table else [table]
linker = Linker([database.register(own) for own in parts], settings)
logging.disable()
strict = [block_on(first, last, born), block_on(first, born, street), block_on(first, last, street)]
linker.training.estimate_probability_two_random_records_match(strict, recall=0.7)
linker.training.estimate_u_using_random_sampling(max_pairs=1e7, seed=0)
for rule in (block_on(first, last), block_on(born, others[0])):
    linker.training.estimate_parameters_using_expectation_maximisation(rule, estimate_without_term_frequencies=True)
pairs = linker.inference.predict(threshold_match_probability=0.5)


def entities(threshold):
    found = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, threshold).as_duckdbpyrelation()
    return pd.factorize(found.select("unique_id, cluster_id").order("unique_id").df().cluster_id)[0]


found, seconds = [entities(0.95)], time.perf_counter() - started  # the threshold of its quick start
np.savez(sys.argv[2], entities=[*found, entities(0.5)], seconds=seconds)
