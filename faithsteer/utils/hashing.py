"""Platform-independent hashes for cache keys, fingerprints and seeded choices."""

import hashlib
import json


def hash_json(*parts: object) -> str:
    """Return the SHA-256 hex digest of the JSON encoding of `parts`."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def hash_to_unit_interval(*parts: object) -> float:
    """Map `parts` deterministically to a uniformly distributed number in [0, 1)."""
    return int(hash_json(*parts)[:13], 16) / 16**13
