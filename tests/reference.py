"""The library's definitions in plain NumPy. Nothing here imports from the package."""

import numpy as np

WORD = np.uint64(0xFFFFFFFF)


def philox(counter, key):
    c = [np.atleast_1d(np.asarray(word, np.uint64)) for word in counter]
    k0, k1 = map(int, key)
    for _ in range(10):
        a, b = c[0] * np.uint64(0xD2511F53), c[2] * np.uint64(0xCD9E8D57)
        c = [(b >> 32) ^ c[1] ^ k0, b & WORD, (a >> 32) ^ c[3] ^ k1, a & WORD]
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return c


def uniform(n, seed, stream=0, offset=0):
    key = np.random.SeedSequence(seed).generate_state(2, np.uint32)
    index = np.arange(n, dtype=np.uint64) + np.uint64(offset)
    pair = index // 2
    words = philox([pair & WORD, pair >> 32, stream % 2**32, stream >> 32], key)
    w = np.where(index % 2, words[2] << 32 | words[3], words[0] << 32 | words[1])
    return ((w >> 12) + 0.5) / 2**52


def sample(n, loc, scale, seed, **place):
    u = uniform(n, seed, **place)
    return loc + scale * np.log(u / (1 - u))


def logpdf(x, loc, scale):
    z = (x - loc) / scale
    return -np.logaddexp(0, z) - np.logaddexp(0, -z) - np.log(scale)


def sigmoid(z):
    return np.exp(-np.logaddexp(0, -z))


def moment_fit(x):
    return x.mean(), np.sqrt(3 * x.var(ddof=1)) / np.pi


def regress(X, y, weights=1.0, offset=0.0, l2=0.0, intercept=True, firth=False):
    """Coefficients and standard errors, by scoring with short steps."""
    design = np.column_stack([np.ones(len(y))] * intercept + [X]).astype(float)
    ridge = np.full(design.shape[1], float(l2))
    ridge[0] *= not intercept
    coef = np.zeros(design.shape[1])
    for _ in range(2000):
        p = sigmoid(design @ coef + offset)
        w = weights * p * (1 - p)
        cov = np.linalg.inv((design.T * w) @ design + np.diag(ridge))
        hat = w * np.sum(design @ cov * design, axis=1) if firth else 0
        step = cov @ (design.T @ (weights * (y - p) + hat * (0.5 - p)) - ridge * coef)
        coef += step / max(1 + firth, np.abs(design @ step).max() / 3)
        if np.abs(design @ step).max() < 1e-12:
            return coef, np.sqrt(cov.diagonal())
    raise AssertionError("the reference did not converge")


def _doubled(octets):
    return (octets << 1 ^ np.where(octets & 0x80, 0x1B, 0)).astype(np.uint8)


def _substitutions():
    """AES's table, from inverses in its field."""
    powers = [np.uint8(1)]
    while len(powers) < 255:
        powers.append(powers[-1] ^ _doubled(powers[-1]))
    inverse = np.zeros(256, int)
    inverse[powers] = np.roll(powers[::-1], 1)
    spread = np.bitwise_xor.reduce([inverse << k for k in range(5)])
    return (spread ^ spread >> 8 ^ 0x63).astype(np.uint8)


def ars(blocks, key, rounds=7):
    """Blocks and the key are pairs of 64-bit words, the low one first."""
    key, table = np.array(key, "<u8"), _substitutions()
    state = (np.array(blocks, "<u8") ^ key).view(np.uint8)
    for number in range(rounds):
        key = key + np.array([0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B], "<u8")
        state = table[state[:, np.arange(16) * 5 % 16]].reshape(-1, 4, 4)
        if number < rounds - 1:
            neighbours = state ^ np.roll(state, -1, axis=2)
            state = state ^ _doubled(neighbours) ^ np.bitwise_xor.reduce(state, 2, keepdims=True)
        state = np.ascontiguousarray(state.reshape(-1, 16)) ^ key.view(np.uint8)
    return state.view("<u8")


def ars_uniform(n, seed, stream=0, offset=0):
    index = np.arange(n, dtype=np.uint64) + np.uint64(offset)
    key = np.random.SeedSequence(seed).generate_state(2, np.uint64)
    words = ars(np.column_stack([index // 2, np.full(n, stream, np.uint64)]), key)
    return ((words[np.arange(n), index % 2] >> 12) + 0.5) / 2**52
