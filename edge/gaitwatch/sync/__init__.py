"""A host publishes its gallery as signed, encrypted bundles, and each box keeps a copy."""
