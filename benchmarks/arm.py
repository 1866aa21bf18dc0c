"""Count the instructions of hot loops in code for Apple's M1, on any machine.

    python -m benchmarks.arm [--show]

The package is told that it is on ARM. Its code is then optimised and assembled for that CPU, and
never run.
"""

import os
import platform
import re
import sys
import tempfile
from collections import Counter

os.environ |= {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": tempfile.mkdtemp()}
import numba
import numpy as np
from llvmlite import binding
from numba import types

TRIPLE = "arm64-apple-darwin"
platform.machine = lambda: "arm64"


def assembly(compile_, vectorise):
    """Of the last library that `compile_` finalises."""
    codegen, modules = numba.core.codegen.CPUCodeLibrary, []
    finalize = codegen.finalize

    def keeping(library):
        module = binding.parse_assembly(str(library._final_module))
        for linked in dict.fromkeys(library._linking_libraries):
            module.link_in(linked._get_module_for_linking(), preserve=True)
        modules.append(module)
        finalize(library)

    codegen.finalize = keeping
    try:
        compile_()
    finally:
        codegen.finalize = finalize
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(TRIPLE).create_target_machine("apple-m1", opt=3)
    machine.set_asm_verbosity(True)
    module = modules[-1]
    module.triple, module.data_layout = TRIPLE, str(machine.target_data)
    for function in module.functions:
        if function.linkage == binding.Linkage.linkonce_odr and not function.is_declaration:
            function.linkage = binding.Linkage.internal
    options = binding.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = vectorise
    builder = binding.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return machine.emit_assembly(module)


def loops_in(text):
    """The instructions of each innermost loop, by the comments with which LLVM marks its blocks."""
    loops = {}
    for block in re.split(r"^(?=LBB|; %bb|_)", text, flags=re.MULTILINE):
        own = re.match(r"L(BB\w+):.*?This Inner Loop Header", block, re.DOTALL)
        if header := own or re.search(r"in Loop: Header=(\w+)", block):
            loop = loops.setdefault(header[1], {"is_inner": False, "lines": []})
            loop["is_inner"] |= bool(own)
            loop["lines"] += re.findall(r"^\t([a-z].*)", block, re.MULTILINE)
    return [loop["lines"] for loop in loops.values() if loop["is_inner"]]


def counts(lines):
    patterns = {
        "vector": r".*\b[vq]\d",
        "scalar multiplies": r"([us]?mul[lh]?|[us]?m(add|sub)l?)\t[wx]",
        "branches": r"(b|b\.\w+|[ct]bn?z)\t",
    }
    found = Counter(name for name, p in patterns.items() for line in lines if re.match(p, line))
    return {"instructions": len(lines)} | {name: found[name] for name in patterns}


def main():
    import fastlogistic as fl
    from fastlogistic._kernels.columns import read_columns
    from fastlogistic.generators.philox import PAIRS, Philox
    from fastlogistic.regression import routes

    @numba.njit(fastmath=True)
    def users_loop(key, n):
        total = 0.0
        for i in range(n):
            total += fl.draw(key, 0, i)
        return total

    key = types.UniTuple(types.int64, 2)
    jobs = {
        f"Philox, {2 * PAIRS} uniforms a turn": (
            lambda: Philox.fill.address(int, int, int, int, int, np.float64),
            False,
        ),
        "the regression's transpose": (
            lambda: routes._reader(read_columns, np.dtype(float)),
            False,
        ),
        "the regression's sweep": (lambda: routes._sweep(False), False),
        "a user's loop over draw": (lambda: users_loop.compile((key, types.int64)), True),
    }
    for name, job in jobs.items():
        loops = sorted(loops_in(assembly(*job)), key=lambda lines: -counts(lines)["vector"])
        print(name)
        for lines in loops[:4]:
            print("  ", ", ".join(f"{count} {what}" for what, count in counts(lines).items()))
            if "--show" in sys.argv:
                print(*lines, sep="\n")


if __name__ == "__main__":
    main()
