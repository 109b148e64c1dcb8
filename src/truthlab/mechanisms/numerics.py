"""Root finding for indices. These run inside compiled loops, where SciPy cannot be called."""

import math

_CLOSE = 1e-14
_MOST_STEPS = 200


def bernoulli_kl(p: float, q: float) -> float:
    hit = p * math.log(p / q) if p > 0.0 else 0.0
    miss = (1.0 - p) * math.log((1.0 - p) / (1.0 - q)) if p < 1.0 else 0.0
    return hit + miss


def poisson_kl(p: float, q: float) -> float:
    return q - p + (p * math.log(p / q) if p > 0.0 else 0.0)


# Each of the next three returns the largest q with KL(mean, q) <= budget. The divergence is convex,
# so Newton's method falls straight to the root from any upper bound.


def bernoulli_limit(mean: float, budget: float) -> float:
    if mean >= 1.0 or budget <= 0.0:
        return mean
    # KL is at least (q - mean)^2 over twice the largest variance between the two.
    spread = 2.0 * budget
    q = (mean + budget + math.sqrt(budget * budget + spread * mean * (1.0 - mean))) / (1.0 + spread)
    if q > 0.5:
        entropy = -mean * math.log(mean) if mean > 0.0 else 0.0
        near_one = 1.0 - (1.0 - mean) * math.exp(-(budget + entropy) / (1.0 - mean))
        widest = max(mean, 0.5)
        q = min(mean + math.sqrt(spread * widest * (1.0 - widest)), near_one)
    while mean < q < 1.0:
        step = (bernoulli_kl(mean, q) - budget) * q * (1.0 - q) / (q - mean)
        done = step * step <= _CLOSE * min(q - mean, 1.0 - q) or step <= _CLOSE  # the error is squared
        q -= step
        if done:
            break
    return q


def poisson_limit(mean: float, budget: float) -> float:
    q = mean + budget + math.sqrt(budget * budget + 2.0 * mean * budget)
    step = q
    while q > mean and step > _CLOSE * q:
        step = (poisson_kl(mean, q) - budget) * q / (q - mean)
        q -= step
    return q


def exponential_limit(mean: float, budget: float) -> float:
    z = budget + math.sqrt(2.0 * budget)  # ln(q / mean), in which the divergence is convex
    step = z
    while step > _CLOSE:
        step = (math.expm1(-z) + z - budget) / -math.expm1(-z)
        z -= step
    return mean * math.exp(z)


def beta_quantile(a: float, b: float, tail: float) -> float:
    """The point that a Beta(a, b) variable exceeds with chance `tail`."""
    if tail >= 1.0:
        return 0.0
    if a == 1.0:  # exact ties are common among these first posteriors, so keep root finding out of them
        return float(1.0 - tail ** (1.0 / b))
    if b == 1.0:
        return float((1.0 - tail) ** (1.0 / a))
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    low, high, x = 0.0, 1.0, _beta_guess(a, b, tail)
    for _ in range(_MOST_STEPS):
        if not low < x < high:
            x = (low + high) / 2.0
            if not low < x < high:
                break
        mass = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta)  # x (1 - x) density
        if x > (a + 1.0) / (a + b + 2.0):
            above = mass * _beta_fraction(b, a, 1.0 - x) / b
        else:
            above = 1.0 - mass * _beta_fraction(a, b, x) / a
        low, high = (x, high) if above > tail else (low, x)
        if above <= 0.0 or mass <= 0.0:
            continue
        # Halley's method on the logarithm of the tail, which is close to linear.
        hazard, excess = mass / (x * (1.0 - x) * above), math.log(above / tail)
        bend = (a - 1.0) / x - (b - 1.0) / (1.0 - x) + hazard
        step = excess / hazard / min(max(1.0 + excess / hazard * bend / 2.0, 0.5), 2.0)
        x += step
        if abs(excess) < 3e-3 and abs(step) < 1e-3 * min(x, 1.0 - x):
            break  # the error is now the cube of that
    return min(max(x, 0.0), 1.0)


def _beta_guess(a: float, b: float, tail: float) -> float:
    """Abramowitz and Stegun, 26.2.23 and 26.5.22."""
    if a < 1.0 or b < 1.0:
        return a / (a + b)
    root = math.sqrt(-2.0 * math.log(min(tail, 1.0 - tail)))
    top = 2.515517 + root * (0.802853 + 0.010328 * root)
    z = root - top / (1.0 + root * (1.432788 + root * (0.189269 + 0.001308 * root)))
    y = -z if tail < 0.5 else z
    spread = (y * y - 3.0) / 6.0
    from_a, from_b = 1.0 / (2.0 * a - 1.0), 1.0 / (2.0 * b - 1.0)
    h = 2.0 / (from_a + from_b)
    w = y * math.sqrt(h + spread) / h - (from_b - from_a) * (spread + 5.0 / 6.0 - 2.0 / (3.0 * h))
    return a / (a + b * math.exp(2.0 * w))


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function (DLMF 8.17.22), by its convergents."""
    earlier_top, earlier_bottom, value = 0.0, 1.0, 1.0  # scaled so that the last bottom is 1
    m = 0.0
    while True:
        odd = -(a + m) * (a + b + m) * x / ((a + 2.0 * m) * (a + 2.0 * m + 1.0))
        m += 1.0
        even = m * (b - m) * x / ((a + 2.0 * m - 1.0) * (a + 2.0 * m))
        top, bottom = value + odd * earlier_top, 1.0 + odd * earlier_bottom
        scale = 1.0 / (bottom + even)
        before, value = value, (top + even * value) * scale
        earlier_top, earlier_bottom = top * scale, bottom * scale
        if not abs(value - before) > 1e-11 * abs(value):
            return value
