"""A round of AES, on the CPU's own instructions."""

from typing import Any

from llvmlite import ir

from .compile import primitive
from .cpu import AES_WIDTH, IS_ARM
from .lanes import call_llvm, shuffle


@primitive
def aes_round(typer: Any, blocks: Any, key: Any, is_last: Any) -> Any:
    """Substitute, shift, mix unless it is the last, and add the key. Two lanes are a block."""

    def on_arm(builder: Any, block: Any) -> Any:
        octets = ir.VectorType(ir.IntType(8), 16)
        operands = [builder.bitcast(block, octets), octets(None)]
        result = call_llvm(builder, "llvm.aarch64.crypto.aese", octets, operands)
        if not is_last.literal_value:
            result = call_llvm(builder, "llvm.aarch64.crypto.aesmc", octets, [result])
        return builder.bitcast(result, block.type)

    def on_x86(builder: Any, part: Any, key: Any) -> Any:
        name = "llvm.x86.aesni.aesenc" + "last" * is_last.literal_value
        size = "" if AES_WIDTH == 2 else f".{64 * AES_WIDTH}"
        return call_llvm(builder, name + size, part.type, [part, key])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = []
        for first in range(0, blocks.count, AES_WIDTH):
            part, key = (
                shuffle(builder, v, v, range(first, first + AES_WIDTH)) for v in values[:2]
            )
            parts.append(
                builder.xor(on_arm(builder, part), key) if IS_ARM else on_x86(builder, part, key)
            )
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [shuffle(builder, a, b, range(2 * a.type.count)) for a, b in pairs]
        return parts[0]

    return blocks(blocks, key, is_last), emit
