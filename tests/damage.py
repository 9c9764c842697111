"""Feed a reader damaged copies of a file."""

from guided_sr.errors import InputError


def damaged(original, rng, within):
    """Cut a file short, or overwrite a few bytes of it, mostly where its structure is."""
    if rng.random() < 0.25:
        return original[: rng.integers(len(original))]
    changed = bytearray(original)
    for place in rng.choice(within, rng.integers(1, 6)):
        changed[place] = rng.choice([0, 255, rng.integers(256), *b',;"\n-e'])
    return bytes(changed)


def survives(read, path, original, rng, within=None, rounds=300):
    outcomes = set()
    for _ in range(rounds):
        path.write_bytes(damaged(original, rng, len(original) if within is None else within))
        try:
            read(path)
            outcomes.add("read")
        except InputError as error:
            assert path.name in str(error)
            outcomes.add("refused")
    return outcomes == {"read", "refused"}
