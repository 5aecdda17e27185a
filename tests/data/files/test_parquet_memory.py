import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sidemetric._data.files.read import read_sheet
from sidemetric._data.files.sheet import Reading

# In a process of its own, because the pool's peak cannot be reset.
PEAK = """
import sys, pyarrow
from sidemetric._data.files.read import read_sheet
from sidemetric._data.files.sheet import Reading
read_sheet(sys.argv[1], Reading())
print(pyarrow.default_memory_pool().max_memory())
"""


def test_opening_a_file_does_not_load_its_row_group(tmp_path):
    path, values = tmp_path / "one group.parquet", np.random.default_rng(0).normal(size=(4, 1_000_000))
    pq.write_table(pa.table(dict(zip("abcd", values, strict=True))), path, use_dictionary=False)
    peak = subprocess.run([sys.executable, "-c", PEAK, str(path)], capture_output=True, text=True, check=True).stdout
    assert int(peak) < values.nbytes / 2


def test_the_first_cells_of_a_partitioned_folder_line_up(tmp_path):
    table = pa.table({"x": np.arange(600), "part": ["a"] * 300 + ["b"] * 300})
    pq.write_to_dataset(table, tmp_path, partition_cols=["part"])
    sheet = read_sheet(str(tmp_path), Reading())
    assert sheet["x"].sample == sheet["x"].text()[:200] == list(map(str, range(200)))
    assert sheet["part"].sample == ["a"] * 200
