"""From a slide to a store."""
