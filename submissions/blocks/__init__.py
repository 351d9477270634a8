"""Building blocks that several reference models share. Manifests name this folder by `include`."""
