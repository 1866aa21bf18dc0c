"""Write the uniforms' top 32 bits to standard output, from STREAMS streams taken in turn.

python docs/scripts/raw_stream.py STREAMS [ARS] | dieharder -g 200 -d TEST
"""

import contextlib
import itertools
import sys

import numpy as np

import fastlogistic as fl

streams, seed = int(sys.argv[1]), fl.ARS(1) if sys.argv[2:] == ["ARS"] else 1
length = max(1024, 2**18 // streams)
block = np.empty((streams, length))
with contextlib.suppress(BrokenPipeError), open(1, "wb", buffering=0) as out:
    for offset in itertools.count(0, length):
        for stream in range(streams):
            fl.uniform(seed=seed, stream=stream, offset=offset, out=block[stream])
        out.write((block.T * 2**32).astype(np.uint32, order="C"))
