"""What the CPU that Numba compiles for can do."""

import platform

from llvmlite import binding
from numba.core import codegen, config

_GIVEN = config.CPU_FEATURES
_FEATURES = set((codegen.get_host_cpu_features() if _GIVEN is None else _GIVEN).split(","))

IS_ARM = platform.machine().lower() in ("arm64", "aarch64")
#: Whether `fma` rounds only once.
HAS_FMA = IS_ARM or "+fma" in _FEATURES
#: Doubles in one register. ARM's hold two, but it has twice as many as AVX2.
WIDTH = 8 if "+avx512f" in _FEATURES else 4

# On a Mac, LLVM lists no features, since the CPU's name implies them.
_IS_APPLE = IS_ARM and (config.CPU_NAME or binding.get_host_cpu_name()).startswith("apple")
HAS_AES = _IS_APPLE or not _FEATURES.isdisjoint(("+aes", "+crypto"))
#: 64-bit words that one AES instruction takes.
AES_WIDTH = WIDTH if "+vaes" in _FEATURES else 2
