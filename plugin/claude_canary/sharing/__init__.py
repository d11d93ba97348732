"""Evidence for other people: bundles, compatibility claims, locks, packs, attestations and scrubbing."""
